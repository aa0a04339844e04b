# For --sdm conda. Conda picks a CUDA build of torch only where it sees a GPU: on a login node
# without one, set CONDA_OVERRIDE_CUDA to the compute nodes' CUDA version.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - accelerate>=1
  - numpy>=2
  - openai>=2
  - pydantic>=2.9
  - pytorch>=2.8
  - pyyaml>=6
  - transformers>=5.2,<6
  - typer>=0.15
