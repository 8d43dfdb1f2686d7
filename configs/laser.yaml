# One step ahead on the Santa Fe far-infrared laser, a task of the MAF-DESN paper. The split is ours.
data:
  dataset: laser
model:
  units: 300              # the other values are what `make maf-desn` tunes the ESN to, on the training rows
  spectral_radius: 0.7
  leak: 0.8
  input_scale: 0.2
  bias_scale: 0.3
training:
  steps: 6000
forecast:
  mode: one_step
