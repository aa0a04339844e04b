"""Shards of free-form solutions."""
