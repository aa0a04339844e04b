"""Shards of scaffolded chains."""
