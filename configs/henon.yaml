# The Hénon map, as an example of your own equations. Its largest exponent is 0.419.
data:
  equations: henon.py:step
  discrete: true
  initial: [0.1, 0.1]
  names: [x, y]
  parameters: {a: 1.4, b: 0.3}
forecast:
  steps: 150
