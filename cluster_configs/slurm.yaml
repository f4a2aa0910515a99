# SLURM, from a login node. Needs the "slurm" extra.
kind: slurm
jobs: 4
cores: 8 # cores, processes and memory are for each job
processes: 4
memory: 32GB
queue: compute
walltime: "01:00:00"
# account: my-project
# interface: ib0 # the network between the nodes
# modules: [python/3.11]
# job_extra_directives: [--qos=short]
