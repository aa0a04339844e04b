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

compute:
  memory_gb: 2
  job_memory_gb: 8
