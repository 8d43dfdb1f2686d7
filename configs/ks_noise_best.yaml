# Kuramoto-Sivashinsky through measurement noise, on the series of ks_noise.yaml.
data:
  system: kuramoto_sivashinsky
  length: 22
  points: 60
  dt: 0.25
  noise: 0.01
model:
  units: 700
  local: {size: 4, halo: 18}
  spectral_radius: 0
  input_scale: 0.06
  bias_scale: 0.6
training:
  steps: 40000
  washout: 300
  stride: 4
  denoise: 8
  smooth: 8
  noise: 1.1e-5           # in the last round; the noise that cleaning leaves would be learnt as dynamics
  ridge: 1e-8
forecast:
  steps: 1500
  gain: kalman
