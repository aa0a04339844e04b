"""From tasks and a model to decoded chains."""
