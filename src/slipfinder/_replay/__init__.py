"""Prove a step by running the trace again from before it, and from after it."""
