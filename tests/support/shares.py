"""Shares two cores out, so that a call in real time is not starved by the test beside it.

Linux divides the processor among sessions first, and only then heeds a process's niceness. So
each daemon gets a session, in which its own priorities keep their meaning.
"""

import contextlib
import os
from pathlib import Path

# Above the tests' own session and each browser's, which would leave a daemon half of a core.
ON_A_CALL = -5
STARTING = 6
WHATEVER_IS_LEFT = 19


def set_share(pid, niceness):
    """Of the session that it is in. A kernel may lack this, and only root may go below 0."""
    if os.geteuid():
        niceness = max(niceness, 0)
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(niceness))
