# snakemake --profile slurm, or SNAKEMAKE_PROFILE=slurm dvc repro
executor: slurm

# Your cluster's partition and account go here, and nowhere else. Unset, Slurm uses its defaults.
default-resources:
  # slurm_partition: gpu
  # slurm_account: my-lab
  tmpdir: system_tmpdir

jobs: 32
# Attempt n gets n times compute.job_memory_gb and compute.job_minutes, from params.yaml.
retries: 2
keep-going: true
latency-wait: 60
local-cores: 2
# The CPUs of each job.
set-threads:
  decode: 4
  rollouts: 4
  score: 4
  check: 4
  redo: 4
# The default, sacct, never sees a job end on a cluster without accounting.
slurm-status-command: squeue
