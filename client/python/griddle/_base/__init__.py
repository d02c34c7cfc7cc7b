"""What every layer may use: the dtypes, and locks and clean-up that survive a fork or a Ctrl-C."""
