"""Runs on a scaffold: their plan, shards and labels."""
