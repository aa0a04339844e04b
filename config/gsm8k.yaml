# The study's advice on GSM8K's test questions: is a redo from the suspect step worth its tokens?
# Raise max_questions, up to 1319: the finished shards are kept.
version: 1

runs:
  gsm8k:
    model:
      name: HuggingFaceTB/SmolLM2-1.7B-Instruct
      revision: 31b70e2e869a7173562077fd711b654946d38674
      dtype: auto
    dataset: gsm8k
    max_questions: 125
    prompt:
      examples: # without them it writes at length, and often past max_tokens
        - question: A box holds 6 eggs. Kim buys 4 boxes and breaks 3 eggs. How many whole eggs are left?
          answer: "Kim buys 4 * 6 = 24 eggs.\nShe has 24 - 3 = 21 whole eggs.\nThe answer is 21."
        - question: A coat costs $80, and a hat half as much. Joe pays for both with $150. What is his change?
          answer: "The hat costs 80 / 2 = $40.\nBoth cost 80 + 40 = $120.\nHis change is 150 - 120 = $30.\nThe answer is 30."
    max_tokens: 200
    samples: 1
    temperature: 0
    top_p: 1.0
    thinking: false
    seed: 0
    split: auto
    labels: null
    checks: []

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
  policies: [redo-5, redo-random-5, restart-5, vote-3, vote-5, weighted-vote-5, stepwise]
  budget: 2
  threshold: 0.85
  check_below: 0.95
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  memory_gb: 4
  job_minutes: 120
  device: auto
  kernels: torch
