import signal
import time

from tests.support.stalls import Witness


def test_the_witness_reports_a_freeze_of_its_own():
    witness = Witness()
    try:
        witness.saw_a_stall()
        witness.process.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        witness.process.send_signal(signal.SIGCONT)
        assert witness.saw_a_stall()
    finally:
        witness.close()
