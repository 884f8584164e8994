import pytest

from clinicline.daemon.telephony.framer import Framer
from clinicline.daemon.telephony.keypad import Keypad
from clinicline.daemon.telephony.leg import Key
from clinicline.daemon.telephony.sip.identity import number_in
from clinicline.dsp import dtmf
from clinicline.dsp.audio import FRAME_S, silence
from tests.support.audio import frames


def tones(keypad, key, at):
    pressed = enumerate(frames(dtmf.generate(key)))
    return "".join(keypad.hear(frame, at + n * FRAME_S) for n, frame in pressed)


@pytest.mark.parametrize("held_s", [0.1, 2])
def test_a_press_sent_both_ways_counts_once_and_the_next_counts_again(held_s):
    keypad = Keypad()
    keys = ""
    for at in (0, held_s + 0.1):
        keys += tones(keypad, "7", at) + keypad.signalled(Key("7", held_s), at + held_s)
    assert keys == "77"


def test_a_press_sent_all_three_ways_counts_once_and_a_quick_finger_twice():
    keypad = Keypad()
    keys = ""
    for at in (1, 1.14):
        keys += tones(keypad, "1", at)
        keys += keypad.signalled(Key("1", 0.06), at + 0.06)
        keys += keypad.signalled(Key("1", 0.06, by_info=True), at + 0.07)
    assert keys == "11"


def test_the_framer_keeps_time_through_odd_packets_and_a_gap():
    framer = Framer(0)
    assert [len(framer.frames(silence(0.03), at)) for at in (0.03, 0.06)] == [1, 2]
    assert framer.frames(silence(0), 0.1) == []
    filled = sum(len(framer.frames(silence(0), 0.06 + n * FRAME_S)) for n in range(3, 51))
    assert filled == 50


@pytest.mark.parametrize(
    ("address", "number"),
    [
        ('"Ruth" <sip:+12025550100@pbx;user=phone>', "+12025550100"),
        ("sip:%2B12025550100;npdi@pbx", "+12025550100"),
        ("<tel:2025550100;ext=1>", "2025550100"),
        ("sip:Anonymous@anonymous.invalid", ""),
        ("sip:1%0D%0AX-Other%3A1@pbx", ""),
        ("sip:pbx", ""),
    ],
)
def test_a_callers_number_is_kept_only_if_it_is_safe_in_a_header(address, number):
    assert number_in(address) == number
