# A damped Duffing oscillator, measured in x alone. Its force is known in advance.
data:
  equations: duffing.py:rhs
  observe: observe
  covariates: [force]
  initial: [1.0, 0.0]
  parameters: {delta: 0.5, gamma: 0.5}
  dt: 0.1
