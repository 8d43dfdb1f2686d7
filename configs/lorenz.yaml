# H-ESN on the Lorenz system. "paper" marks the values of its Table 2; all others are ours.
name: lorenz
seed: 0
data:
  system: lorenz
  dt: 0.02                # paper
model:
  units: 300              # paper: Dr
  spectral_radius: 0.7    # paper: ρ
  leak: 1.0               # paper: α
  theta: 0.7              # paper: θ
  bias: 0.0               # paper: ξ
  bias_scale: 0.0         # paper: ξ = 0, so no bias of any kind
  square: true            # paper: half of the nodes are squared
  degree: 6
  input_scale: 0.01
training:
  steps: 5000
  washout: 200
  ridge: auto
  scale: none
forecast:
  steps: 1500
  starts: 20
  threshold: 0.4
  horizons: [300, 350, 400, 450, 500]   # paper: Table 4
