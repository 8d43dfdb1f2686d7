# Figures 5 to 7 of the H-ESN paper. `published` holds its figures.
config: mackey_glass
seeds: 20
tuning:   # what the paper leaves out; the ridge is chosen within every run
  seeds: 5
  grid:
    model.input_scale: [0.03, 0.06, 0.1, 0.15, 0.2, 0.3]
variants:
  - label: ESN
    settings: {model.theta: 0}
    published: {valid_steps: 533}
  - label: Deep ESN
    settings:
      model.theta: 0
      model.layers: [{units: 334}, {units: 333}, {units: 333}]
  - label: H-ESN
    published: {valid_steps: 1000}
curves:
  radius:
    variants: [ESN, H-ESN, Deep ESN]
    grid:
      model.spectral_radius: [0.5, 0.7, 0.9, 1.0, 1.1, 1.2, 1.3]
    retune: &inputs   # a larger radius needs a stronger input to keep the echo state property
      - {training.scale: standard, model.input_scale: 0.15}
      - {training.scale: standard, model.input_scale: 0.4}
      - {training.scale: none, model.input_scale: 0.6}
      - {training.scale: none, model.input_scale: 1.2}
  units:
    variants: [H-ESN]
    grid:
      model.units: [100, 200, 300, 500, 700, 950]
      model.spectral_radius: [1.2, 1.25]
    retune: *inputs
