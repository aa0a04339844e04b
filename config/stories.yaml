# A model's own free-form solutions to generated word problems, with exact step labels.
# The default signal was chosen on the other eight families of wording, with other seeds.
version: 1

runs:
  stories:
    model:
      name: HuggingFaceTB/SmolLM2-1.7B-Instruct
      revision: 31b70e2e869a7173562077fd711b654946d38674
      dtype: float32
    task:
      name: stories
      families: [bakery, stamps, pond, depot]
    prompt:
      examples: 3
    depths: [2, 3, 4]
    chains_per_depth: 100
    max_tokens: 200
    seed: 2
    checks:
      - arithmetic
      - facts
      - name: probe # on a small reader, which costs a twelfth of the writer
        model:
          name: HuggingFaceTB/SmolLM2-135M-Instruct
          revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
          dtype: float32
    samples: 1
    temperature: 0
    top_p: 1.0
    thinking: false
    split: auto
    labels: null

decode:
  shard_size: 25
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
  policies: [redo-3, redo-random-3, restart-3, vote-3, weighted-vote-3, stepwise]
  budget: 2
  threshold: 0.85
  check_below: 0.95
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  memory_gb: 3
  job_minutes: 60
  device: auto
  kernels: torch
