"""Repair that follows a localizer."""
