# The study's recorded Qwen3.5-4B run (Eric Florenzano, Apache-2.0). It enters the DAG after decode.
# The file comes from $SLIPFINDER_DATA, or else from its source, and its SHA-256 is checked.
version: 1

runs:
  published:
    dataset: qwen35-4b-run
    checks: []

analysis:
  min_offset_steps: 20
  signal: confidence
  signals: []
  by: null
  resamples: 2000
  folds: 10
  coverage: 0.9
  seed: 0

repair:
  policies: []
  threshold: 0.85
  check_below: 0.95
  budget: 8
  temperature: 0.7
  seed: 0
