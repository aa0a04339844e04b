# A model too large for one GPU: each job starts vLLM on four. This preset has not been run.
# Install vLLM, and download the model first if compute nodes have no internet.
version: 1

runs:
  gsm8k:
    model:
      name: Qwen/Qwen2.5-72B-Instruct
      tokenizer: Qwen/Qwen2.5-72B-Instruct # so that a redo goes on exactly where it is cut
      # Pin the weights with --revision: the command is what identifies this model's results.
      serve: >-
        vllm serve Qwen/Qwen2.5-72B-Instruct --host 127.0.0.1 --port {port}
        --tensor-parallel-size 4 --max-model-len 8192
        --generation-config vllm --max-logprobs 20
    dataset: gsm8k
    max_tokens: 1024
    checks: [arithmetic]
    samples: 1
    temperature: 0
    top_p: 1.0
    thinking: false
    seed: 0
    split: auto
    labels: null
    max_questions: null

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
  policies: [redo-5, vote-5]
  threshold: 0.85
  check_below: 0.95
  budget: 8
  temperature: 0.7
  seed: 0

# Nothing below changes a result's key.
compute:
  device: cuda
  gpus: 4 # as --tensor-parallel-size
  concurrency: 64
  timeout: 1800 # also for the server to start
  job_memory_gb: 128
  job_minutes: 120
  kernels: torch
