# For --sdm conda. Jobs run the slipfinder that started them, on these libraries.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - matplotlib-base>=3.9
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
  - pip
  - pip:
      - genai-prices>=0.0.40
      - json-repair>=0.50
      - math-verify>=0.9
