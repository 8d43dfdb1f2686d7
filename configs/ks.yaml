# H-ESN on the Kuramoto-Sivashinsky equation. "paper" marks the values of its Table 8 and
# section 3.3; all others are ours.
name: ks
seed: 0
data:
  system: kuramoto_sivashinsky
  points: 60              # paper: Q
  mu: 0.0                 # paper: μ
  length: 22              # fits the paper's Lyapunov exponent of 0.0471
  dt: 0.25
model:
  units: 5000             # paper: Dr
  spectral_radius: 0.4    # paper: ρ
  degree: 3               # paper: d
  theta: 0.3              # paper: θ
  bias: 0.0               # paper: ξ
  bias_scale: 0.0         # paper: ξ = 0, so no bias of any kind
  square: true            # paper: half of the nodes are squared
  leak: 1.0
  input_weights: sparse
  input_scale: 0.2
training:
  steps: 40000
  washout: 200
  ridge: 1e-6             # much less, or a smaller input_scale, and the closed loop turns unstable
  scale: none
forecast:
  steps: 1500
  interval: 0             # calibrating intervals would take a second fit of this large network
  starts: 20
  threshold: 0.4
