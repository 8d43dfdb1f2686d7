# H-ESN on the Mackey-Glass equation. "paper" marks the values of its Table 6 and section 3.2;
# all others are ours.
name: mackey_glass
seed: 0
data:
  system: mackey_glass
  tau: 17                 # paper
  solver: euler           # paper
  solver_step: 0.1        # paper: Δt, read as the solver's step
  dt: 1.0                 # one sample per time unit, as is usual for this task
model:
  units: 1000             # paper: Dr
  spectral_radius: 0.9    # paper: ρ
  leak: 0.7               # paper: α
  theta: 0.08             # paper: θ
  bias: 0.0               # paper: ξ
  bias_scale: 0.0         # paper: ξ = 0, so no bias of any kind
  square: true            # without a bias, this is what breaks the network's odd symmetry
  degree: 10
  input_scale: 0.2
training:
  steps: 2000             # paper
  washout: 200
  ridge: auto
  scale: standard
forecast:
  steps: 3000             # the paper stops at 1000, where most forecasts are still valid
  starts: 20
  threshold: 0.4
  horizons: [84, 500, 1000]
