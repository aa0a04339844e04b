# For --sdm conda. Conda picks a CUDA build of torch only where it sees a GPU: on a login node
# without one, set CONDA_OVERRIDE_CUDA to the compute nodes' CUDA version.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - backports.zstd>=1
  - jinja2>=3.1.6
  - jmespath>=1
  - markdown-it-py>=3
  - numpy>=2.4
  - pandas>=2.3.3
  - pyarrow>=17
  - pydantic>=2.12,<3
  - pyyaml>=6.0.3
  - rich>=13.8
  - safetensors>=0.8
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm>=4.66
  - typer>=0.27
  - openai>=2
  - pytorch>=2.8
  - pip
  # conda-forge's transformers is older, and would run Qwen3.5 on the slowest engine.
  - pip:
      - accelerate>=1.1
      - huggingface-hub>=2.4
      - genai-prices>=0.0.40
      - json-repair>=0.50
      - math-verify>=0.9
      - transformers>=5.27,<6
