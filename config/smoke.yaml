# The whole DAG on the smallest model, in about a minute. Too small to conclude anything from.
version: 1

runs:
  smoke:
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
    depths: [4, 5]
    chains_per_depth: 25
    seed: 0
    checks: []

decode:
  shard_size: 25
  top_k: 20

analysis:
  min_offset_steps: 5
  resamples: 500
  signal: confidence
  signals: []
  by: null
  folds: 10
  coverage: 0.9
  seed: 0

repair:
  policies: [alone]
  threshold: 0.5
  check_below: 0.95
  budget: 8
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  device: auto
  job_memory_gb: 4
  job_minutes: 10
  kernels: torch
