"""Building task graphs, and running them on threads or a cluster."""
