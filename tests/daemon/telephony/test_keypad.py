import pytest

from clinicline.daemon.telephony.keypad import Keypad
from clinicline.daemon.telephony.leg import Key
from clinicline.dsp import dtmf
from clinicline.dsp.audio import FRAME_S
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
