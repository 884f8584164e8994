"""Reads a leg's own SIP and RTP, for what the engines lose or do not report."""

import time
from collections import deque
from uuid import uuid4

from clinicline.daemon.telephony.key_events import INFO_TYPES, KeyEvents, key_in_info
from clinicline.daemon.telephony.leg import Key, LegSignal
from clinicline.daemon.telephony.rtp import Packet
from clinicline.daemon.telephony.sip.dialog import Dialog, DialogTracker
from clinicline.daemon.telephony.sip.dialog_store import DialogStore
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.referral import Referral
from clinicline.daemon.telephony.sip.sdp import has_sdp, usable_audio

# Comfort noise and keep-alives are shorter than the shortest packet of speech.
_LEAST_VOICE_BYTES = 20
_DEAF_AFTER_PACKETS = 50
_USUAL_KEY_TYPE = 101  # which many phones send, whatever was agreed


def is_accepted_info(message: SipMessage) -> bool:
    """True for an INFO with a key, or an empty one, which some systems use as a keep-alive."""
    is_request = message.method == "INFO" and not message.status and not message.is_sent
    return is_request and (message.content_type in INFO_TYPES or not message.body.strip())


class PacketTap:
    """`hear` runs on an engine's thread, and everything else on the event loop."""

    def __init__(self, dialog_store: DialogStore, *, is_placed: bool, srtp: bool) -> None:
        self.referral = Referral()
        self.is_held = False
        self.srtp = srtp
        self._tracker = DialogTracker(is_placed=is_placed)
        self._dialog_store = dialog_store
        self._name = uuid4().hex
        self.is_closed = False
        self._key_types = {_USUAL_KEY_TYPE}
        self._key_packets: deque[tuple[Packet, float]] = deque(maxlen=512)
        self._keys = KeyEvents()
        self._infos: deque[int] = deque(maxlen=32)
        self._events: deque[LegSignal | Key] = deque(maxlen=256)
        self._undecoded = 0

    @property
    def dialog(self) -> Dialog | None:
        return self._tracker.dialog

    def owns(self, message: SipMessage) -> bool:
        return not self.is_closed and self._tracker.owns(message)

    def see(self, message: SipMessage) -> None:
        if not self.owns(message):
            return
        before = self._tracker.dialog
        self._tracker.see(message)
        if self._tracker.dialog != before:
            self._dialog_store.put(self._name, self._tracker.dialog)
        self.referral.see(message)
        if has_sdp(message) and (audio := usable_audio(message.body, srtp=self.srtp)):
            # Senders differ on whose number for keys they use, so either side's is taken.
            self._key_types = self._key_types | audio.key_types
        if is_accepted_info(message) and message.sequence not in self._infos:
            self._infos.append(message.sequence)
            if key := key_in_info(message):
                self._events.append(key)

    def hear(self, packet: Packet, *, is_decoded: bool) -> None:
        if is_decoded:
            self._undecoded = 0
        elif packet.payload_type in self._key_types:
            self._key_packets.append((packet, time.monotonic()))
        elif len(packet.payload) >= _LEAST_VOICE_BYTES and not self.is_held:
            self._undecoded += 1
            if self._undecoded == _DEAF_AFTER_PACKETS:
                self._events.append(LegSignal.DEAF)

    def events(self) -> list[LegSignal | Key]:
        while self._key_packets:
            packet, arrived_at = self._key_packets.popleft()
            self._keys.hear(packet, arrived_at)
        events = [self._events.popleft() for _ in range(len(self._events))]
        return [*self._keys.released(time.monotonic()), *events]

    def close(self) -> None:
        if self._tracker.dialog and not self.is_closed:
            self._dialog_store.put(self._name, None)
        self.is_closed = True
