"""Runs of recorded traces: their plan, shards and labels."""
