# Next-generation reservoir computing (Gauthier et al. 2021) on Lorenz, with that paper's features:
# two rows, their quadratic products and a constant, learnt from 400 rows.
data:
  system: lorenz
  dt: 0.025
model:
  units: 0
  delays: 2
  linear: true
  polynomial: 2
  intercept: true
training:
  steps: 400
forecast:
  steps: 600
