# Checks on a task that has no inverse: following a lookup table.
version: 1

runs:
  lookup:
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: float32
    task:
      name: slipfinder.examples.lookup:Lookup
      size: 6
    prompt:
      examples: 2
      chat: false
    depths: [4]
    chains_per_depth: 150
    seed: 0
    checks: [again, probe]

decode:
  shard_size: 150
  top_k: 20

analysis:
  signal: confidence
  signals: []
  by: null
  min_offset_steps: 20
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

# Nothing below changes a result's key.
compute:
  memory_gb: 2
  job_memory_gb: 8
  device: auto
  kernels: torch
