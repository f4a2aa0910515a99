# A machine with little memory to spare. Each thread holds one piece of the table at a time.
kind: local
n_workers: 1
threads_per_worker: 1
memory_limit: 1GB
# local_directory: /var/tmp/daskprep # where to spill, if the temporary folder is itself in memory
