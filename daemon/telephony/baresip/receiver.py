"""Decodes the audio that a baresip call receives, from its RTP packets.

baresip's decoder takes RTP padding for sound, and stops during some kinds of hold. Nor does it
report a hold that comes in an answer, or as the address 0.0.0.0.
"""

from collections import deque

import numpy as np

from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.packet_tap import PacketTap
from clinicline.daemon.telephony.rtp import parse_packet
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.sdp import STATIC_TYPES, has_sdp, usable_audio
from clinicline.dsp import g711
from clinicline.dsp.audio import FRAME_S, Pcm, silence

_LAWS = {"pcmu/8000": g711.MU_LAW, "pcma/8000": g711.A_LAW}
_MOST_UNREAD_S = 2


def _laws_of(formats: dict[int, str]) -> dict[int, Pcm]:
    return {kind: _LAWS[name] for kind, name in (STATIC_TYPES | formats).items() if name in _LAWS}


class BaresipReceiver:
    """`hear` runs on baresip's thread, and everything else on the event loop."""

    def __init__(self, tap: PacketTap) -> None:
        self._tap = tap
        self._laws: dict[int, Pcm] = {}
        self._offer: SipMessage | None = None
        self._unread: deque[tuple[Pcm, bytes]] = deque(maxlen=round(_MOST_UNREAD_S / FRAME_S))

    def start(self) -> None:
        """Once baresip says that the call is up, it is heard even if its SDP was not understood."""
        self._laws = self._laws or _laws_of({})

    def see(self, message: SipMessage) -> list[LegSignal]:
        """The far end's offer counts once we accept it, and its answer at once."""
        offer = self._offer
        if message.is_sent:
            answers_offer = offer and message.header("CSeq") == offer.header("CSeq")
            if not (offer and answers_offer and message.is_success):
                return []
            self._offer = None
            return self._adopt(offer)
        if not has_sdp(message) or message.status >= 300:
            return []
        if message.status or message.method == "ACK":
            return self._adopt(message)
        self._offer = message
        return []

    def _adopt(self, description: SipMessage) -> list[LegSignal]:
        audio = usable_audio(description.body, srtp=self._tap.srtp)
        if audio:
            self._laws = _laws_of(audio.formats)
        if 100 <= description.status < 200:
            return []  # Early media is often one way, and no hold.
        if not audio:
            return [LegSignal.DEAF]
        if audio.is_hold == self._tap.is_held:
            return []
        self._tap.is_held = audio.is_hold
        return [LegSignal.HELD if audio.is_hold else LegSignal.RESUMED]

    def hear(self, data: bytes) -> None:
        # Until the far end has described its audio, a packet is a stray from the port's last call.
        if not self._laws or not (packet := parse_packet(data)):
            return
        law = self._laws.get(packet.payload_type)
        if law is not None:
            self._unread.append((law, packet.payload))
        self._tap.hear(packet, is_decoded=law is not None)

    def read(self) -> Pcm:
        packets = [self._unread.popleft() for _ in range(len(self._unread))]
        if not packets:
            return silence(0)
        return np.concatenate([law[np.frombuffer(codes, np.uint8)] for law, codes in packets])
