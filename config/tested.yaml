# What does a fix cost, when the known answer is the test? Redos from the suspect, against restarts.
version: 1

runs:
  stories:
    model:
      name: HuggingFaceTB/SmolLM2-1.7B-Instruct
      revision: 31b70e2e869a7173562077fd711b654946d38674
      dtype: bfloat16
    task:
      name: stories
      families: [bakery, stamps, pond, depot]
    prompt:
      examples: 3
    depths: [2, 3, 4]
    chains_per_depth: 75
    max_tokens: 200
    seed: 3
    checks: [arithmetic, facts]
    samples: 1
    temperature: 0
    top_p: 1.0
    thinking: false
    split: auto
    labels: null

decode:
  shard_size: 50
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
  policies: [tested, tested-restart] # tested-random and tested-true are the other controls
  tokens: 300
  threshold: 0.85
  check_below: 0.95
  budget: 8
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  memory_gb: 5
  job_minutes: 60
  device: auto
  kernels: torch
