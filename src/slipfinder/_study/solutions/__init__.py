"""Runs in free text: their plan, shards and labels."""
