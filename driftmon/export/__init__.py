"""The daemon's status, and its Prometheus metrics."""
