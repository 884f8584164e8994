"""The command line, and the administration, simulation and training code behind it."""

import os

# Before numpy loads: its idle threads would spin on the cores that the speech workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
