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

analysis:
  min_offset_steps: 10
