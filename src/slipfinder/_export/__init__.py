"""What leaves slipfinder: training data, and verdicts for a tracing store."""
