# Six judges' recorded answers on AgentProcessBench's 250 HotpotQA runs, alone and fused. No model
# runs. The files come from $SLIPFINDER_DATA, or else from their source, and their SHA-256 is checked.
version: 1

runs:
  fused:
    dataset: agentprocessbench-hotpotqa
    checks: [scores]
  deepseek:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [deepseek-v3.2-thinking]
  gemini:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [gemini-3-flash-preview-thinking]
  gpt:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [gpt-5.2-thinking]
  kimi:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [kimi-k2.5-thinking]
  llama:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [llama-3.2-3b-instruct]
  qwen:
    dataset: agentprocessbench-hotpotqa
    checks:
      - name: scores
        names: [qwen3-4b-thinking-2507]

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
