import struct

import pytest

from clinicline.daemon.telephony.key_events import KeyEvents, key_in_info
from clinicline.daemon.telephony.rtp import Packet, parse_packet
from clinicline.daemon.telephony.sip.message import SipMessage

WHOLE = [(160, False), (320, False), (480, False), (640, True), (640, True), (640, True)]
NO_END = WHOLE[:3]
ONLY_ENDS = WHOLE[3:]


def packets(presses, stamp=lambda press, packet: 2000 * press, first=0):
    made = []
    for press, (code, steps) in enumerate(presses):
        for number, (duration, is_end) in enumerate(steps):
            payload = struct.pack("!BBH", code, 0x80 if is_end else 0, duration)
            marker = number == 0 and not is_end
            sequence = (first + len(made)) % 2**16
            made.append(Packet(101, marker, sequence, stamp(press, number) % 2**32, payload))
    return made


def count(arriving):
    events = KeyEvents()
    keys = []
    for number, packet in enumerate(arriving):
        events.hear(packet, number * 0.02)
        keys += events.released(number * 0.02)
    return "".join(key.key for key in keys + events.released(len(arriving) * 0.02 + 1))


@pytest.mark.parametrize("first", [WHOLE, NO_END, ONLY_ENDS])
@pytest.mark.parametrize("second", [WHOLE, NO_END, ONLY_ENDS])
@pytest.mark.parametrize("again", [5, 6])
@pytest.mark.parametrize(
    "stamp",
    [
        lambda press, packet: 2000 * press,
        lambda press, packet: 2**32 - 200 + 2000 * press + 160 * packet,
        lambda press, packet: -90_000 * press,
    ],
    ids=["as specified", "each packet", "backwards"],
)
def test_two_presses_count_as_two_whichever_packets_come(first, second, again, stamp):
    assert count(packets([(5, first), (again, second)], stamp, first=65533)) == f"5{again}"


def test_presses_that_share_one_timestamp_are_told_apart():
    presses = [(5, WHOLE), (5, NO_END), (5, WHOLE), (11, WHOLE), (5, WHOLE)]
    assert count(packets(presses, lambda press, packet: 7)) == "555#5"


def test_late_and_repeated_packets_count_nothing():
    sent = packets([(1, WHOLE), (2, WHOLE)])
    assert count([sent[n] for n in (1, 0, 3, 2, 3, 6, 4, 7, 5, 9, 1, 8, 10, 11)]) == "12"


def test_a_press_that_outlasts_the_duration_field_counts_once():
    steps = [(65000, False), (65535, False), (160, False), (320, True)]
    assert count(packets([(0, steps)], lambda press, packet: 65535 * (packet // 2))) == "0"


def test_a_key_with_no_end_is_reported_soon_and_not_again_when_the_end_comes():
    events = KeyEvents()
    sent = packets([(4, WHOLE)])
    events.hear(sent[0], 0)
    assert not events.released(0.1)
    assert [key.key for key in events.released(0.2)] == ["4"]
    events.hear(sent[-1], 0.3)
    assert not events.released(1)


def test_a_hook_flash_and_a_short_packet_are_no_keys():
    assert count([*packets([(16, WHOLE)]), Packet(101, True, 9, 9, b"\0")]) == ""


@pytest.mark.parametrize(
    ("kind", "body", "key"),
    [
        ("application/dtmf", "0\r\n", "0"),
        ("Application/DTMF; charset=utf-8", "10", "*"),
        ("application/dtmf-relay", "Duration = 80\r\nsignal = #\r\n", "#"),
        ("application/dtmf-relay", "Signal=16\r\nDuration=1\r\n", None),
        ("application/dtmf", "", None),
        ("text/plain", "5", None),
    ],
)
def test_an_info_names_one_key_or_none(kind, body, key):
    found = key_in_info(SipMessage.parse(f"INFO sip:a SIP/2.0\r\nc: {kind}\r\n\r\n{body}".encode()))
    assert (found and found.key) == key


@pytest.mark.parametrize(
    "data",
    [b"", bytes(20), b"\xa0" + bytes(11) + b"\xff", b"\x8f" + bytes(20), b"\x90" + bytes(12)],
    ids=["empty", "version", "padding", "sources", "extension"],
)
def test_a_packet_that_is_shorter_than_it_claims_is_dropped(data):
    assert parse_packet(data) is None
