# Tomorrow's eight exchange rates, standing in for a task of the MAF-DESN paper. They are as good as
# random walks: expect the network to match persistence, and not to beat it.
data:
  dataset: exchange_rates
  fill: drop              # holidays
model:
  units: 300
training:
  difference: true
forecast:
  mode: one_step
