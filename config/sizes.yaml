# A sweep: does confidence find slips at each size of SmolLM2, and as the sums get harder?
version: 1

runs:
  totals:
    task: totals
    prompt: {examples: 2, chat: false}
    depths: [4]
    chains_per_depth: 100
    checks: []
    sweep:
      model:
        - {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
        - {name: HuggingFaceTB/SmolLM2-360M-Instruct, revision: a10cc1512eabd3dde888204e902eca88bddb4951}
        - {name: HuggingFaceTB/SmolLM2-1.7B-Instruct, revision: 31b70e2e869a7173562077fd711b654946d38674}
      task.digits: [2, 3, 4]
      seed: [0, 1]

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
  memory_gb: 1.5
  device: auto
  kernels: torch
