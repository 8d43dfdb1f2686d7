# The MAF-DESN paper's comparison, which `make maf-desn` runs on each of its three kinds of task.
# Every network has 300 nodes, and is tuned on the same number of random points of its grid.
config: laser
seeds: 10
tuning:
  seeds: 2
  points: 60
  grid:
    model.spectral_radius: [0.1, 0.3, 0.5, 0.7, 0.9, 1.1]
    model.input_scale: [0.03, 0.1, 0.2, 0.4, 0.7, 1.2]
    model.leak: [0.5, 0.8, 1.0]
    model.bias_scale: [0.3, 1.0]
    model.square: [true, false]
variants:
  - label: ESN
    settings: {model.theta: 0}
  - label: Deep ESN
    settings:
      model.theta: 0
      model.layers: &three [{units: 100}, {units: 100}, {units: 100}]
  - label: DAF-ESN
    settings: {model.theta: null}
    grid:
      model.activations: [{tanh: 0.8, sigmoid: 0.2}, {tanh: 0.5, sigmoid: 0.5}, {tanh: 0.7, sin: 0.3}, {tanh: 0.7, relu: 0.3}]
  - label: H-ESN
    grid:
      model.theta: [0.1, 0.3, 0.5, 0.7]
  - label: MAF-DESN
    settings:
      model.theta: null
      model.layers: *three
    grid:
      model.activations:
        - {tanh: 0.6, sigmoid: 0.2, sin: 0.2}
        - {tanh: 0.4, sigmoid: 0.3, sin: 0.3}
        - {tanh: 0.6, sigmoid: 0.2, relu: 0.2}
        - {tanh: 0.4, sigmoid: 0.2, sin: 0.2, relu: 0.2}
published:
  laser: {mae: 3.4042, r2: 0.9537}
  exchange_rates: {mae: 0.004}
