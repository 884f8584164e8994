"""Shares two cores out, so that a call in real time is not starved by the test beside it.

Linux divides the processor among sessions first, and only then heeds a process's niceness. So
each daemon gets a session, in which its own priorities keep their meaning.
"""

import contextlib
from pathlib import Path

ON_A_CALL = 0
STARTING = 6
WHATEVER_IS_LEFT = 19


def set_share(pid, niceness):
    """Of the session that it is in. A kernel may be built without this."""
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(niceness))
