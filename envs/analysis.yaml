# For --sdm conda. Jobs run the slipfinder that started them, on these libraries.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jinja2>=3.1
  - matplotlib-base>=3.9
  - numpy>=2
  - pyarrow>=17
  - pydantic>=2.9
  - pyyaml>=6
  - safetensors>=0.5
  - scikit-learn>=1.5
  - tqdm
  - typer>=0.15
