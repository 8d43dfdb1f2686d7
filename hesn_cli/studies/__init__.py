"""Many runs: sweeps, and the engines that carry them out."""
