# Machines you can log in to with a key. Needs the "ssh" extra.
# SSH only starts them: Dask's own ports are then open and unencrypted, so use a private network.
kind: ssh
hosts: # the first runs the scheduler; list it again to give it workers too
  - head.example.org
  - node1.example.org
  - node2.example.org
remote_python: /opt/daskprep/bin/python # an environment with daskprep, on every host
connect_options:
  username: analyst
# scheduler_options: { interface: eth1 } # the network between the hosts
worker_options: # for each host
  n_workers: 4
  nthreads: 2
  memory_limit: 4GB # for each worker
