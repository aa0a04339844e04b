# The policies that go by a threshold, and every control, with escalation to a larger model.
version: 1

runs:
  totals:
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: auto
    task:
      name: totals
      digits: 3
    prompt:
      examples: 2
      chat: false
    depths: [4, 5, 6, 7]
    chains_per_depth: 150
    seed: 0
    checks: []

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
  policies: [reverse, alone, resample, escalate, reverse-random, reverse-every, reverse-true, greedy-redo, restart, stronger, vote-3, vote-7, vote-11, weighted-vote-3, weighted-vote-7, 
        weighted-vote-11]
  stronger:
    name: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
  threshold: 0.85
  budget: 8
  check_below: 0.95
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  device: auto
  memory_gb: 4
  job_memory_gb: 16
  job_minutes: 60
  kernels: torch
