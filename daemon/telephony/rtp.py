"""Parses an RTP packet (RFC 3550)."""

import struct
from typing import NamedTuple

_HEADER = struct.Struct("!BBHI4x")
_VERSION = 2
_PADDED = 0x20
_EXTENDED = 0x10
_RTCP = range(192, 224)  # in the second byte, when it shares the port (RFC 5761)


class Packet(NamedTuple):
    payload_type: int
    marker: bool
    sequence: int
    timestamp: int
    payload: bytes


def parse_packet(data: bytes) -> Packet | None:
    """Its payload has no contributing sources, header extension or padding. None if not RTP."""
    if len(data) < _HEADER.size or data[0] >> 6 != _VERSION or data[1] in _RTCP:
        return None
    flags, kind, sequence, timestamp = _HEADER.unpack_from(data)
    start = _HEADER.size + 4 * (flags & 15)
    if flags & _EXTENDED:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    end = len(data) - data[-1] if flags & _PADDED else len(data)
    if start > end:
        return None
    return Packet(kind & 0x7F, kind > 0x7F, sequence, timestamp, data[start:end])
