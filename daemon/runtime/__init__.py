"""Plumbing that knows nothing of calls: child processes, RPC, files and HTTP."""
