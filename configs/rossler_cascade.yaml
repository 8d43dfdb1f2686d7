# Four cycles of the Rössler system, of period 1 and 2. From them alone, the model draws the cascade into chaos:
#   hesn bifurcation rossler_cascade --values 2.3:4.6:0.01
data:
  system: rossler
  vary: {c: [2.3, 2.7, 3.1, 3.5]}
  held_out: 2000
model:
  units: 500
  spectral_radius: 0
  input_scale: 0.01       # small, so that the nodes are nearly polynomials, which carry on beyond the training rows
  covariate_scale: 0.3
  linear: true
  intercept: true
training:
  steps: 3000
  ridge: 1e-20
forecast:
  steps: 1000
