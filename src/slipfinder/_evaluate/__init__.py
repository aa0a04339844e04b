"""Metrics, intervals, causes and comparisons."""
