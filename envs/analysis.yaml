# For --sdm conda. Jobs run the slipfinder that started them, on these libraries.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - matplotlib-base>=3.9
  - jinja2>=3.1
  - numpy>=2
  - pandas>=2.2.2
  - pyarrow>=17
  - pydantic>=2.9,<3
  - pyyaml>=6.0.1
  - rich>=13
  - safetensors>=0.8
  - scikit-learn>=1.5
  - tqdm>=4.66
  - typer>=0.27
