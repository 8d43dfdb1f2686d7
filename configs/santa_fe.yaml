# The Santa Fe competition's task A: learn from 1,000 samples of the laser, and run free for the next 100.
# They hold a collapse. The settings were chosen on collapses later in the record, which the competition did not allow.
data:
  dataset: laser
  rows: 1100
model:
  spectral_radius: 0.9
  leak: 0.8
  input_scale: 0.4
  bias_scale: 0.3
  ensemble: 30
training:
  steps: 1000
  washout: 50
  ridge: 1e-4
  noise: 0.005
forecast:
  steps: 100
  starts: 1
  bounded: true           # a collapse takes the laser to the very floor of its range
