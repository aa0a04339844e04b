"""From labelled traces to metrics."""
