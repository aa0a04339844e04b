# The study's task and 600 problems on a second model. It needs 16 GB of memory, and no GPU.
version: 1

runs:
  smollm3-3b:
    model:
      name: HuggingFaceTB/SmolLM3-3B
      revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
      dtype: float32
    task:
      name: cyclic
      order: natural
    depths: [4, 5, 6, 7]
    chains_per_depth: 150
    seed: study
    checks: []

decode:
  shard_size: 150
  top_k: 20

analysis:
  min_offset_steps: 20
  signal: confidence
  signals: []
  by: null
  resamples: 2000
  folds: 10
  coverage: 0.9
  seed: 0

# The study itself repairs only with its oracle. Try [alone, vote-3] for the real model.
repair:
  policies: []
  threshold: 0.85
  check_below: 0.95
  budget: 8
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  device: auto
  memory_gb: 1
  job_memory_gb: 24
  job_minutes: 30
  kernels: torch
