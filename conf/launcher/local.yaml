name: local
workers: null  # null: every core that this process may use.
pack_size: null  # The most runs in one process. null: chosen from the cores and the memory.
mem_gb: null  # null: what the machine has.
wait: true  # Also for those of the runs that another command has in hand.
checkpoint_seconds: 600
