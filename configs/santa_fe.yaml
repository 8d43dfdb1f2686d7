# The Santa Fe competition's task A: learn from 1,000 samples of the laser, and run free for the next 100.
data:
  dataset: laser
  rows: 1100
training:
  steps: 1000
  washout: 50
forecast:
  steps: 100
  starts: 1
