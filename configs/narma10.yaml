# NARMA-10, the usual test of a reservoir's memory: estimate y from the random input s alone.
data:
  equations: narma10.py:step
  observe: observe
  discrete: true
  initial: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
  columns: [s]
  targets: [y]
  held_out: 5000
forecast:
  lead: 0
