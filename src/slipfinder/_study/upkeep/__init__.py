"""Audit, tidy and upgrade a study folder."""
