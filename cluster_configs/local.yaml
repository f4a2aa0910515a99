# A laptop or workstation: worker processes that listen on 127.0.0.1 only.
kind: local
# Leave out n_workers and memory_limit to share out all the cores and memory.
n_workers: 2
threads_per_worker: 2
memory_limit: 2GB # for each worker
# dashboard_port: 8787 # Dask's dashboard at http://127.0.0.1:8787; needs bokeh
