"""Reads the DTMF keys that arrive as signalling: RFC 4733 events, and SIP INFO requests."""

import re
import struct
from collections import deque
from dataclasses import dataclass

from clinicline.daemon.telephony.leg import Key
from clinicline.daemon.telephony.rtp import Packet
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.dsp.audio import FRAME, RATE

INFO_TYPES = ("application/dtmf-relay", "application/dtmf")
_KEYS = "0123456789*#ABCD"  # by event code
_EVENT = struct.Struct("!BBH")
_END = 0x80
# A key that is held is reported at least every 50 ms.
_RELEASED_AFTER_S = 0.15
# The duration field is full after 8 s, and the press goes on under a new timestamp.
_FULL_DURATION = 0xF000
_USUAL_S = 0.1
_LONGEST_S = 10


def key_in_info(message: SipMessage) -> Key | None:
    body = message.body.upper()
    named = re.search(r"(?m)^\s*(?:SIGNAL *= *)?(1[0-5]|[0-9*#A-D])\s*$", body)
    if message.content_type not in INFO_TYPES or not named:
        return None
    key = _KEYS[int(named[1])] if named[1].isdecimal() else named[1]
    duration = re.search(r"DURATION *= *([0-9]{1,9})", body)
    seconds = int(duration[1]) / 1000 if duration else _USUAL_S
    return Key(key, min(seconds, _LONGEST_S), by_info=True)


def _ahead(value: int, of: int, bits: int) -> int:
    """How far `value` is ahead of `of`, on a counter that wraps. Negative if it is behind."""
    half = 1 << (bits - 1)
    return (value - of + half) % (2 * half) - half


@dataclass
class _EventPress:
    code: int
    latest: Packet
    duration: int
    heard_at: float
    has_ended: bool = False
    is_reported: bool = False

    def continues_in(self, packet: Packet, duration: int, *, is_end: bool) -> bool:
        moved = _ahead(packet.timestamp, self.latest.timestamp, 32)
        is_newer = _ahead(packet.sequence, self.latest.sequence, 16) > 0
        if moved == 0:
            # Some senders give every press one timestamp, so only the duration starts again.
            return is_end or not is_newer or duration >= self.duration
        if not is_newer:
            return abs(moved) <= max(self.duration - duration, 2 * FRAME)
        if packet.marker:
            return False
        if self.duration >= _FULL_DURATION:
            return 0 < moved <= self.duration + 2 * FRAME
        # Others stamp each packet of one press with the time that it was sent.
        return 0 < moved <= max(duration - self.duration, 2 * FRAME)


class KeyEvents:
    """Counts each press once, from whichever of its packets arrive, and in any order."""

    def __init__(self) -> None:
        self._presses: deque[_EventPress] = deque(maxlen=32)

    def hear(self, packet: Packet, now: float) -> None:
        if len(packet.payload) < _EVENT.size:
            return
        code, flags, duration = _EVENT.unpack_from(packet.payload)
        if code >= len(_KEYS):
            return
        is_end = bool(flags & _END)
        press = self._press_of(packet, code, duration, is_end=is_end)
        if not press:
            press = _EventPress(code, packet, duration, now)
            self._presses.append(press)
        elif _ahead(packet.sequence, press.latest.sequence, 16) > 0:
            press.latest = packet
            press.duration = duration
            press.heard_at = now
        press.has_ended |= is_end

    def _press_of(
        self, packet: Packet, code: int, duration: int, *, is_end: bool
    ) -> _EventPress | None:
        for press in reversed(self._presses):
            if press.code == code and press.continues_in(packet, duration, is_end=is_end):
                return press
            if _ahead(packet.sequence, press.latest.sequence, 16) > 0:
                return None  # Only a late packet can belong to an earlier press.
        return None

    def released(self, now: float) -> list[Key]:
        """The keys let go since this was last asked."""
        keys = []
        for press in self._presses:
            quiet_s = now - press.heard_at
            is_over = press.has_ended or press is not self._presses[-1]
            if not press.is_reported and (is_over or quiet_s > _RELEASED_AFTER_S):
                press.is_reported = True
                keys.append(Key(_KEYS[press.code], press.duration / RATE + quiet_s))
        return keys
