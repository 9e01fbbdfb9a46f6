# Put your cluster's values in a site file that extends this one; see docs/clusters.md.
name: slurm
partition: null
account: null
qos: null
constraint: null
time_minutes: 240  # A job that needs longer saves itself and is requeued.
warning_seconds: 120  # How long before the time limit it starts to save.
cpus: 1  # Of each job.
gpus: null  # Of each job. null: one with device=cuda, otherwise none.
mem_gb: null  # Of each job. null: what its packs need, which are kept to 4 GB for each CPU.
setup: []  # Shell lines that run first, such as `module load cuda`.
sbatch: {}  # Any other sbatch options, such as {mail-type: FAIL}.
max_jobs: 256  # Running at once.
max_array: null  # Jobs in one array. null: the cluster's limit.
max_requeues: 100
workers: null  # Packs in each job. null: one for each CPU.
pack_size: null  # The most runs in one process. null: chosen from their cost and the memory.
wait: false
checkpoint_seconds: 600
