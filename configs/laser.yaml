# One step ahead on the Santa Fe far-infrared laser, a task of the MAF-DESN paper. The split is ours.
data:
  dataset: laser
model:
  units: 300
training:
  steps: 6000
forecast:
  mode: one_step
