# The study's recorded Qwen3.5-4B run (Eric Florenzano, Apache-2.0). It enters the DAG after decode.
# The file comes from $SLIPFINDER_DATA, or else from its source, and its SHA-256 is checked.
version: 1

runs:
  published:
    dataset: qwen35-4b-run

analysis:
  min_offset_steps: 20

repair:
  policies: []
