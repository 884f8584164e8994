"""The command line, the demo and the benchmarks."""

import os

# Before numpy loads: its idle threads would spin on the cores that the speech workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
