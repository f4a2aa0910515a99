# A Dask Gateway server. Needs the "gateway" extra.
# With distributed 2026.6 or later, the server must set scheduler_cmd and worker_cmd: see the manual.
kind: gateway
address: https://gateway.example.org
auth: jupyterhub # or basic, or kerberos
n_workers: 8
options: # your server defines these; choose an environment that has daskprep
  worker_cores: 2
  worker_memory: 4
