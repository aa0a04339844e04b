# The study as published: its model, task and 600 problems, on a GPU. The prompt is our own.
version: 1

runs:
  qwen35-4b:
    model:
      name: Qwen/Qwen3.5-4B
      revision: 851bf6e806efd8d0a36b00ddf55e13ccb7b8cd0a
      dtype: bfloat16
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
  device: cuda
  job_memory_gb: 32
  job_minutes: 30
  kernels: torch
