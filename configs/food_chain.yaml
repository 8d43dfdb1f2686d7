# The food chain of Kong, Fan, Grebogi and Lai (2021), with their parameters and training values. At K = 0.99976 its
# chaotic attractor is destroyed in a crisis, and the predator dies out. The model sees only K up to 0.99:
#   hesn bifurcation food_chain --variable P --values 0.97:1.01:0.0002
data:
  equations: food_chain.py:rhs
  initial: [0.7, 0.3, 0.8]
  names: [R, C, P]
  vary: {K: [0.97, 0.98, 0.99]}
  dt: 1
  held_out: 2000
model:
  units: 500
  spectral_radius: 0
  input_scale: 0.3
  covariate_scale: 0.01   # small, so that the nodes respond almost linearly to K, and carry on so beyond 0.99
training:
  steps: 4000
  ridge: 1e-12
forecast:
  steps: 1000
