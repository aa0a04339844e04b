"""From bytes to records, whatever they hold."""
