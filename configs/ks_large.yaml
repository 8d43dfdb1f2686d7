# Kuramoto-Sivashinsky on a domain nine times as long. One readout serves all 128 windows.
data:
  system: kuramoto_sivashinsky
  length: 200
  points: 512
  dt: 0.25
  held_out: 6000
model:
  units: 2000
  local: {size: 4, halo: 20, shared: true}
  spectral_radius: 0
  input_scale: 0.05
  bias_scale: 1.0
training:
  steps: 10000
  washout: 10
  stride: 16
  ridge: 1e-13
  noise: 1e-6
forecast:
  steps: 600
  interval: 0             # calibrating intervals would take a second fit of this large network
output:
  states: "off"           # 256,000 for each row
