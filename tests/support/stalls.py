"""A call story needs a machine that keeps real time, and a shared one may freeze for seconds.

A monitor, which is a process that does nothing but sleep, reports each time that it wakes very
late. A call story that fails during such a stall is run once more, and the summary names it. The
daemon has no say, so a fault that blocks its own loop is never excused.
"""

import os
import subprocess
import sys

import pytest

_STALL_S = 0.5
_MONITOR = f"""
import select, sys, time
last = time.monotonic()
stalled = False
while True:
    asked = select.select([sys.stdin], [], [], 0.05)[0]
    now = time.monotonic()
    stalled = stalled or now - last > {_STALL_S}
    last = now
    if asked:
        if not sys.stdin.readline():
            break
        print(stalled, flush=True)
        stalled = False
"""
_LIVE_TESTS = {"calls", "cluster", "ehr", "pbx"}


class MachineStalled(AssertionError):
    pass


class StallMonitor:
    def __init__(self):
        # In a session of its own, it gets its turn however busy the daemons are.
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _MONITOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def saw_a_stall(self):
        """Since it was last asked."""
        os.write(self.process.stdin.fileno(), b"?\n")
        return self.process.stdout.readline() == "True\n"

    def close(self):
        self.process.communicate(timeout=10)


_KEY = pytest.StashKey[StallMonitor]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if item.path.parent.name not in _LIVE_TESTS:
        return (yield)
    if _KEY not in item.config.stash:
        item.config.stash[_KEY] = StallMonitor()
        item.config.add_cleanup(item.config.stash[_KEY].close)
    monitor = item.config.stash[_KEY]
    monitor.saw_a_stall()
    try:
        return (yield)
    except Exception as failure:
        if monitor.saw_a_stall():
            raise MachineStalled(f"The machine stood still for over {_STALL_S} s.") from failure
        raise
