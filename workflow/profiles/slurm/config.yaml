# Needs snakemake-executor-plugin-slurm. Add slurm_partition and slurm_account under
# default-resources if the cluster has no defaults.
executor: slurm
jobs: 64
latency-wait: 60
default-resources:
  runtime: 240
