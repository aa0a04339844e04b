# The default study: no GPU, token or outside data. docs/params.md lists every key.
version: 1

runs:
  totals:
    model:
      name: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      dtype: float32
    task:
      name: totals
      digits: 2
    prompt:
      examples: 2
      chat: false
    depths: [4, 5, 6]
    chains_per_depth: 100
    seed: 0
    checks: [reverse]

decode:
  shard_size: 150
  top_k: 20
  all_logits: false

analysis:
  signal: confidence
  min_offset_steps: 20
  resamples: 2000
  folds: 10
  coverage: 0.9
  seed: 0

repair:
  policies: [located, vote-11]
  check_below: 0.65 # which keeps its cost within that of the vote
  budget: 8

# Nothing below changes a result's key.
compute:
  device: auto
  memory_gb: 2
  job_memory_gb: 8
  job_minutes: 30
