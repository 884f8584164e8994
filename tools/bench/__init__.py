"""The benchmarks and their scoring sets. They run from a checkout, and are not in the wheel."""
