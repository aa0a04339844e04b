# The study's advice on GSM8K's test questions: is a redo from the suspect step worth its tokens?
# Raise max_questions, up to 1319: the finished shards are kept.
version: 1

runs:
  gsm8k:
    model:
      name: HuggingFaceTB/SmolLM2-1.7B-Instruct
      revision: 31b70e2e869a7173562077fd711b654946d38674
      dtype: float32
    dataset: gsm8k
    max_questions: 100
    prompt:
      question: "{question}\nSolve it step by step, and end with \"The answer is N.\""
    max_tokens: 320

decode:
  shard_size: 25

repair:
  policies: [redo-3, redo-random-3, restart-3, vote-3, weighted-vote-3, stepwise]
  budget: 2

compute:
  memory_gb: 3
  job_minutes: 120
