"""A step's confidence, from what the model weighed."""
