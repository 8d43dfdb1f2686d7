# The longest Lorenz forecasts that 300 nodes give. Rounding limits them, not the network;
# with units 2000 and input_scale 0.3 they come close to the limit of float64 itself.
data:
  system: lorenz
  dt: 0.02
model:
  units: 300
  spectral_radius: 0      # every variable is observed, so memory would only add ways to go wrong
  input_scale: 0.1
  bias_scale: 0.7
training:
  steps: 10000
  ridge: 1e-29
forecast:
  steps: 2500
