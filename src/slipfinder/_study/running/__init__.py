"""Run one job, or several with one load of a model."""
