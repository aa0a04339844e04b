"""A module for each stage, whose `run` does one job."""
