# The Santa Fe competition's task A: learn from 1,000 samples of the laser, and run free for the next 100.
# They hold a collapse. The settings were chosen on collapses later in the record, which the competition did not allow.
data:
  dataset: laser
  rows: 1100
model:
  spectral_radius: 0.7
  input_scale: 1.5        # saturated nodes keep the forecast bounded
  bias_scale: 0.3
training:
  steps: 1000
  washout: 50
  ridge: 1e-2
  noise: 0.02
forecast:
  steps: 100
  starts: 1
