# Long Kuramoto-Sivashinsky forecasts, on the series of ks.yaml. One readout serves all 15 windows.
data:
  system: kuramoto_sivashinsky
  length: 22
  points: 60
  dt: 0.25
model:
  units: 8000
  local: {size: 4, halo: 19, shared: true}
  spectral_radius: 0
  input_scale: 0.05
  bias_scale: 0.7
  linear: true
training:
  steps: 40000
  washout: 10
  stride: 7
  ridge: 1e-14
  noise: 1e-7             # with none, the closed loop is unstable; with more, it is less accurate
forecast:
  steps: 1800
  interval: 0             # calibrating intervals would take a second fit of this large network
output:
  states: "off"           # 120,000 for each row
