"""Kernels over arrays of telephone audio: no I/O, and no knowledge of calls."""
