"""Reads the audio stream of an SDP offer or answer: its codecs, encryption and hold state."""

import re
from dataclasses import dataclass

from clinicline.daemon.telephony.sip.message import SipMessage

STATIC_TYPES = {0: "pcmu/8000", 8: "pcma/8000"}
_DIRECTION = re.compile(r"(?m)^a=(sendrecv|sendonly|recvonly|inactive)\b")
_ADDRESS = re.compile(r"(?m)^c=in +ip[46] +(\S+)")


@dataclass(frozen=True)
class AudioStream:
    formats: dict[int, str]  # by payload type, such as "pcmu/8000"
    needs_srtp: bool
    has_srtp_key: bool  # which some phones offer on a plain stream
    is_hold: bool

    @property
    def key_types(self) -> set[int]:
        return {kind for kind, name in self.formats.items() if name.startswith("telephone-event/")}


def has_sdp(message: SipMessage) -> bool:
    return "v=0" in message.body and message.method in ("INVITE", "UPDATE", "ACK", "PRACK")


def usable_audio(sdp: str, *, srtp: bool) -> AudioStream | None:
    """The first stream that a call could be heard on."""
    session, *sections = re.split(r"(?m)^m=", sdp.lower())
    for section in sections:
        stream = _audio_in(section, session)
        if not stream or set(STATIC_TYPES.values()).isdisjoint(stream.formats.values()):
            continue
        can_be_opened = stream.has_srtp_key if srtp else not stream.needs_srtp
        if can_be_opened:
            return stream
    return None


def _audio_in(section: str, session: str) -> AudioStream | None:
    line = re.match(r"audio +[1-9]\S* +(\S+)(.*)", section)
    if not line:
        return None
    mapped = re.findall(r"(?m)^a=rtpmap: *([0-9]{1,3}) +([^/\s]+/[0-9]+)", section)
    names = {int(kind): name for kind, name in mapped} | STATIC_TYPES
    kinds = map(int, re.findall(r"\b[0-9]{1,3}\b", line[2]))
    direction = _DIRECTION.search(section) or _DIRECTION.search(session)
    address = _ADDRESS.search(section) or _ADDRESS.search(session)
    will_not_listen = direction is not None and direction[1] in ("sendonly", "inactive")
    has_no_address = address is not None and address[1] in ("0.0.0.0", "::")
    return AudioStream(
        formats={kind: names.get(kind, "") for kind in kinds},
        needs_srtp="savp" in line[1],
        has_srtp_key="\na=crypto:" in section,
        is_hold=will_not_listen or has_no_address,
    )
