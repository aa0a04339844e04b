"""A transformers model on this machine, and its engine."""
