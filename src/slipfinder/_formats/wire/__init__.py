"""What passes between an agent and its model, and how a recording stores it."""
