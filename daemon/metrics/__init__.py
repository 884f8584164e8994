"""The Prometheus metrics of each process."""
