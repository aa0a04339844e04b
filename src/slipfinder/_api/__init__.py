"""One function for each command. The command line calls the same code."""
