"""A run's traces with their labels, for each kind of run."""
