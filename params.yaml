# The default study: no GPU, token or outside data. docs/params.md lists every key.
version: 1

runs:
  totals:
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: float32
    task:
      name: totals
      digits: 3
    prompt:
      examples: 2
      chat: false
    depths: [4, 5, 6, 7]
    chains_per_depth: 20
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
  signals: []
  by: null

repair:
  policies: [located, vote-11]
  check_below: 0.95
  budget: 8
  threshold: 0.85
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  device: auto
  memory_gb: 2
  job_memory_gb: 8
  job_minutes: 30
  kernels: torch
