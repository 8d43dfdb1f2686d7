# Tables 3 to 5 and Figures 3 and 4 of the H-ESN paper. `published` holds its figures.
config: lorenz
seeds: 20
tuning:   # what the paper leaves out; the ridge is chosen within every run
  seeds: 5
  grid:
    model.input_scale: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
    training.scale: [none, standard]
variants:
  - label: ESN
    settings: {model.theta: 0}
    published:
      valid_steps: 378
      steps: [378, 382, 393]
      mse:
        x: [0.80367, 0.78542, 1.0564, 3.5907, 3.6537]
        y: [1.8692, 1.7847, 2.6831, 8.5373, 8.3973]
        z: [2.7321, 2.6891, 2.8106, 12.8135, 12.4176]
  - label: Deep ESN
    settings:
      model.theta: 0
      model.layers: [{units: 100}, {units: 100}, {units: 100}]
    published:
      valid_steps: 262
      steps: [262, 260, 273]
      mse:
        x: [2.9228, 3.0528, 6.9675, 25.3735, 41.3386]
        y: [7.2936, 7.019, 12.0632, 37.1467, 55.8747]
        z: [10.4869, 11.1452, 27.9924, 49.5561, 55.6685]
  - label: H-ESN
    published:
      valid_steps: 521
      steps: [521, 522, 530]
      mse:
        x: [0.5315, 0.51897, 0.51815, 0.69162, 0.65461]
        y: [1.2166, 1.1686, 1.1761, 1.6599, 1.5405]
        z: [1.8054, 1.7662, 1.7419, 2.4817, 2.3127]
curves:
  theta:
    variants: [H-ESN]
    grid:
      model.theta: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9, 0.95, 1]
published:
  horizons: [300, 350, 400, 450, 500]
  improvement:
    x: [33.87, 33.92, 50.95, 80.74, 82.08]
    y: [34.91, 34.52, 56.17, 80.56, 81.65]
    z: [33.92, 34.32, 38.02, 80.63, 81.38]
