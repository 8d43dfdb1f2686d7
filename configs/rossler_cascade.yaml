# Four cycles of the Rössler system, of period 1 and 2. From them alone, the model draws the cascade into chaos:
#   hesn bifurcation rossler_cascade --values 2.3:4.6:0.01
data:
  system: rossler
  vary: {c: [2.3, 2.7, 3.1, 3.5]}
  held_out: 2000
model:
  units: 500
  spectral_radius: 0
  input_scale: 0.15
  covariate_scale: 0.1    # small, so that the nodes respond almost linearly to c, and carry on so beyond 3.5
training:
  steps: 3000
  ridge: 1e-12
forecast:
  steps: 1000
