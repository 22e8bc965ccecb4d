# Add your site's `slurm_account` and `slurm_partition` under default-resources.
executor: slurm
jobs: 100
retries: 2 # each attempt doubles a job's memory and time
latency-wait: 60
slurm-status-command: squeue # works without an accounting database
slurm-init-seconds-before-status-checks: 5
default-resources:
  mem_mb: 1000
  runtime: 10
