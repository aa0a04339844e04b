# The study's question on an agent's turns. No model runs. Record it with --logprobs, and then
# keep the runs that passed and those whose slip is proved:
#   slipfinder bisect runs.jsonl --json -- python agent.py > slips.jsonl
#   (grep '"passed": true' runs.jsonl; grep '"verdict": "slip"' slips.jsonl) > labelled.jsonl
# To label by a rule of your own, add "first_error" to each failed line of the recording.
version: 1

runs:
  agent:
    file: labelled.jsonl
    fields: {first_error: first_error}  # a run that has none is clean
    checks: []

analysis:
  min_offset_steps: 10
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
