"""Benchmarks: python -m clinicline.tools.bench."""
