"""Programs that ask a model, and the one driver that batches them."""
