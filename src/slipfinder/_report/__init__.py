"""From saved results to figures and pages."""
