# Kubernetes with the Dask operator installed, in your current context.
# Needs the "kubernetes" extra.
kind: kubernetes
name: daskprep
namespace: default
image: registry.example.org/daskprep:0.3.0 # built by you, with the same daskprep as here
n_workers: 8
resources: # for each pod
  requests: { cpu: 2, memory: 4Gi }
  limits: { cpu: 2, memory: 4Gi }
