# The next hour's PM2.5 in Beijing, standing in for the MAF-DESN paper's task with many inputs.
data:
  dataset: beijing_pm25
  columns: [pm2.5, DEWP, TEMP, PRES, cbwd, Iws, Is, Ir]
  targets: [pm2.5]
  fill: previous
model:
  units: 300              # the other values are what `make maf-desn` tunes the ESN to, on the training rows
  spectral_radius: 0.1
  input_scale: 0.1
  bias_scale: 0.3
training:
  steps: 35040            # 2010 to 2013, less the first day, which has no PM2.5. 2014 is held out
forecast:
  mode: one_step
