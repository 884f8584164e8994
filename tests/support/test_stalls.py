import signal
import time

from tests.support.stalls import StallMonitor


def test_the_monitor_reports_a_freeze_of_its_own():
    monitor = StallMonitor()
    try:
        monitor.saw_a_stall()
        monitor.process.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        monitor.process.send_signal(signal.SIGCONT)
        assert monitor.saw_a_stall()
    finally:
        monitor.close()
