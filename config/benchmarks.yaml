# Errors that people labelled, in other models' written solutions, as a small model reads them.
# ProcessBench (Zheng et al., 2024) and BIG-Bench Mistake (Tyen et al., 2023) come from
# $SLIPFINDER_DATA, or else from their sources, and their SHA-256 is checked.
version: 1

runs:
  gsm8k:
    dataset: processbench-gsm8k
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: float32
    checks: []
  arithmetic:
    dataset: bigbench-arithmetic
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: float32
    checks: []
  objects:
    dataset: bigbench-objects
    model:
      name: HuggingFaceTB/SmolLM2-360M-Instruct
      revision: a10cc1512eabd3dde888204e902eca88bddb4951
      dtype: float32
    checks: []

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
  device: auto
  job_memory_gb: 8
  kernels: torch
