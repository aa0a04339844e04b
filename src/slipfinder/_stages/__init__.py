"""The DAG: its plan, and one module per stage that turns files into files."""
