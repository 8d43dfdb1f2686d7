# Figure 10 of the H-ESN paper. `published` holds its figures.
config: ks_noise
seeds: 5
tuning:   # what the paper leaves out
  seeds: 1
  grid:
    model.input_scale: [0.1, 0.2]
    training.ridge: [1e-6, 1e-5, 1e-4, 1e-3]
variants:
  - label: noise 0.01
    settings: {data.noise: 0.01}
    published: {valid_steps: 510}   # 6 Lyapunov times
  - label: noise 0.02
    settings: {data.noise: 0.02}
  - label: noise 0.03
    settings: {data.noise: 0.03}
