from clinicline.daemon.telephony.framer import Framer
from clinicline.dsp.audio import FRAME_S, silence


def test_the_framer_keeps_time_through_odd_packets_and_a_gap():
    framer = Framer(0)
    assert [len(framer.frames(silence(0.03), at)) for at in (0.03, 0.06)] == [1, 2]
    assert framer.frames(silence(0), 0.1) == []
    filled = sum(len(framer.frames(silence(0), 0.06 + n * FRAME_S)) for n in range(3, 51))
    assert filled == 50
