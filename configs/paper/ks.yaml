# Table 7 and Figures 8 and 9 of the H-ESN paper. `published` holds its figures.
config: ks
settings:
  forecast.horizons: [500]
seeds: 5
tuning:   # what the paper leaves out
  seeds: 2
  grid:
    model.input_scale: [0.12, 0.2, 0.3]
    training.ridge: [1e-7, 1e-6, 1e-5]
variants:
  - label: ESN
    settings: {model.theta: 0}
    published: {valid_steps: 594, exponent: 0.0488}    # 7 Lyapunov times
  - label: H-ESN
    published: {valid_steps: 1019, exponent: 0.0470}   # 12 Lyapunov times
published:
  exponent: 0.0471
  horizon: 500   # ours: the paper does not say over how many steps Figure 9 averages
