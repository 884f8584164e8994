"""A Leg on one PJSIP call."""

import contextlib
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pjsua2

from clinicline.daemon.telephony.leg import FAILURE_REASON, Key, LegSignal, refusal
from clinicline.daemon.telephony.packet_tap import PacketTap, is_accepted_info
from clinicline.daemon.telephony.pjsip.audio import PjsipAudio
from clinicline.daemon.telephony.pjsip.hooks import RtpTap, accept_request
from clinicline.daemon.telephony.rtp import parse_packet
from clinicline.daemon.telephony.sip.identity import IDENTITY_HEADER, READ_HEADERS, number_in
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.sdp import usable_audio
from clinicline.dsp.audio import Pcm, silence

log = logging.getLogger(__name__)

_COUNTS_EVERY_S = 0.2
_TAP = RtpTap()
_GONE = (408, 481, 503)  # what ends a call whose far end stopped answering
_NOT_SENDING = (pjsua2.PJSUA_CALL_MEDIA_REMOTE_HOLD, pjsua2.PJSUA_CALL_MEDIA_NONE)


def _options(status: int = 0, headers: Mapping[str, str] = {}) -> Any:
    options = pjsua2.CallOpParam(True)
    options.statusCode = status
    options.opt.videoCount = 0
    for name, value in headers.items():
        header = pjsua2.SipHeader()
        header.hName = name
        header.hValue = value
        options.txOption.headers.append(header)
    return options


def _message(data: Any, *, is_sent: bool = False) -> SipMessage:
    source = "" if is_sent else data.srcAddress
    return SipMessage.parse(data.wholeMsg.encode(errors="replace"), is_sent=is_sent, source=source)


class _PacketCallback:
    """It is separate from the call, so that PJSIP's media thread does not keep the call alive."""

    def __init__(self, tap: PacketTap) -> None:
        self.voice_type: int | None = None
        self._tap = tap

    def __call__(self, data: bytes) -> None:
        if self.voice_type is not None and (packet := parse_packet(data)):
            self._tap.hear(packet, is_decoded=packet.payload_type == self.voice_type)


class _PjsuaCall(pjsua2.Call):  # type: ignore[misc]
    """PJSIP's callbacks, as events."""

    def __init__(
        self, account: Any, number: int, events: deque[LegSignal | Key], tap: PacketTap
    ) -> None:
        super().__init__(account, number)
        self.audio: PjsipAudio | None = None
        self.is_over = False
        self.was_answered = False
        self.stream_index = 0
        self._events = events
        self._tap = tap
        self.listener = _PacketCallback(tap)

    def onCallTsxState(self, change: Any) -> None:
        event = change.e.body.tsxState
        if event.type == pjsua2.PJSIP_EVENT_TX_MSG:
            self._tap.see(_message(event.src.tdata, is_sent=True))
        elif event.type == pjsua2.PJSIP_EVENT_RX_MSG:
            message = _message(event.src.rdata)
            self._tap.see(message)
            if is_accepted_info(message) and event.tsx.state == pjsua2.PJSIP_TSX_STATE_TRYING:
                accept_request(event.src.rdata)

    def onCreateMediaTransport(self, made: Any) -> None:
        _TAP.add(int(made.mediaTp), self.listener)

    def onCallState(self, _: Any) -> None:
        info = self.getInfo()
        if info.state == pjsua2.PJSIP_INV_STATE_CONFIRMED and not self.was_answered:
            self.was_answered = True
            self._events.append(LegSignal.ANSWERED)
        elif info.state == pjsua2.PJSIP_INV_STATE_DISCONNECTED:
            self.is_over = True
            self._tap.close()
            if self.was_answered and info.lastStatusCode in _GONE:
                self._events.append(LegSignal.LOST)
            self._events.extend(refusal(info.lastStatusCode))
            self._events.append(LegSignal.CLOSED)

    def onCallMediaState(self, _: Any) -> None:
        info = self.getInfo()
        statuses = {m.index: m.status for m in info.media if m.type == pjsua2.PJMEDIA_TYPE_AUDIO}
        self.stream_index = min(statuses, default=0)
        is_held = all(status in _NOT_SENDING for status in statuses.values())
        if is_held != self._tap.is_held:
            self._tap.is_held = is_held
            self._events.append(LegSignal.HELD if is_held else LegSignal.RESUMED)
        # Each renegotiation may make a new stream.
        with contextlib.suppress(pjsua2.Error):
            stream = self.getAudioMedia(-1)
            self.audio = self.audio or PjsipAudio.borrow()
            stream.startTransmit(self.audio)
            self.audio.startTransmit(stream)
            self.listener.voice_type = self.getStreamInfo(self.stream_index).rxPt

    def onCallRxOffer(self, request: Any) -> None:
        """PJSIP would accept an offer that has only the keys in common with ours."""
        if not usable_audio(request.offer.wholeSdp, srtp=self._tap.srtp):
            request.statusCode = 488

    def onCallSdpCreated(self, made: Any) -> None:
        """Many phones send keys as payload type 101, whichever they are offered."""
        offer = made.sdp.wholeSdp
        keys = re.search(r"rtpmap:(\d+) tele", made.sdp.wholeSdp)
        if keys and not made.remSdp.wholeSdp and not self.was_answered:
            place = rf"(?m)^(a=rtpmap:|a=fmtp:|m=audio \d+ \S+ (?:\d+ )*){keys[1]}\b"
            made.sdp.wholeSdp = re.sub(place, r"\g<1>101", offer)

    def onCallTransferStatus(self, report: Any) -> None:
        if report.statusCode >= 300:
            self._events.append(LegSignal.REFER_FAILED)
        elif report.statusCode >= 200:
            self._events.extend([LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED])

    def onCallTransferRequest(self, request: Any) -> None:
        """Otherwise anyone on a call could have us dial any number."""
        request.statusCode = 403

    def onCallReplaceRequest(self, request: Any) -> None:
        request.statusCode = 403


class PjsipLeg:
    def __init__(
        self, account: Any, route: Callable[[str], str], number: int, tap: PacketTap
    ) -> None:
        self.number = ""
        self.headers: dict[str, str] = {}
        self._events: deque[LegSignal | Key] = deque(maxlen=256)
        self._tap = tap
        self._call: Any = _PjsuaCall(account, number, self._events, tap)
        self._route = route
        self._counted_at = 0.0
        self._packets = 0
        self._reports = 0
        self._is_flowing = False
        self._is_deaf = False

    @contextlib.contextmanager
    def _trying(self, doing: str = "", on_failure: LegSignal | None = None) -> Iterator[None]:
        try:
            yield
        except pjsua2.Error as error:
            if on_failure:
                log.warning("SIP %s failed: %s", doing, error.reason)
                self._events.append(on_failure)

    def free_if_over(self) -> bool:
        """Call it promptly: a pjsua2 Call that outlives its slot hangs up the next call there."""
        if self._call and self._call.is_over:
            if self._call.audio:
                self._call.audio.give_back()
            _TAP.remove(self._call.listener)
            self._call = None
        return not self._call

    def take_invite(self, received: Any) -> None:
        invite = _message(received)
        self._tap.see(invite)
        self.headers = {name: value for name in READ_HEADERS if (value := invite.header(name))}
        asserted = number_in(invite.header(IDENTITY_HEADER))
        self.number = asserted or number_in(invite.header("From"))

    def dial(self, target: str, headers: Mapping[str, str]) -> None:
        self._call.is_over = True
        with self._trying("dial", LegSignal.CLOSED):
            self._call.makeCall(f"<{self._route(target)}>", _options(headers=headers))
            self._call.is_over = LegSignal.CLOSED in self._events

    def events(self) -> list[LegSignal | Key]:
        # PJSIP may report a failed transfer before the message that explains it.
        failure = self._tap.referral.failure
        events = [failure if event is LegSignal.REFER_FAILED else event for event in self._events]
        self._events.clear()
        return [*self._tap.events(), *events]

    def _count_packets(self) -> None:
        if (now := time.monotonic()) - self._counted_at < _COUNTS_EVERY_S:
            return
        self._counted_at = now
        try:
            counts = self._call.getStreamStat(self._call.stream_index)
        except pjsua2.Error:
            self._note_no_stream()
            return
        self._is_deaf = False
        packets = counts.rtcp.rxStat.pkt
        reports = counts.rtcp.txStat.updateCount
        self._is_flowing = 0 < packets != self._packets
        self._packets = packets
        if reports != self._reports:
            self._reports = reports
            self._events.append(LegSignal.ALIVE)

    def _note_no_stream(self) -> None:
        """PJSIP stops the stream, and tells nobody, when an answer has no codec that it knows."""
        self._is_flowing = False
        is_expected = self._tap.is_held or self._tap.is_closed or not self._call.was_answered
        if not (is_expected or self._is_deaf):
            self._is_deaf = True
            self._events.append(LegSignal.DEAF)

    def read(self) -> Pcm:
        if not (self._call and self._call.audio):
            return silence(0)
        self._count_packets()
        # PJSIP makes up silence when no packet comes, which would hide a dead line.
        pcm: Pcm = self._call.audio.read()
        return pcm if self._is_flowing or pcm.any() else silence(0)

    def write(self, pcm: Pcm) -> None:
        if self._call and self._call.audio:
            self._call.audio.write(pcm)

    def flush(self) -> None:
        if self._call and self._call.audio:
            self._call.audio.flush()

    def answer(self) -> None:
        if self._call:
            with self._trying("answer", LegSignal.CLOSED):
                # A caller that requires PRACK expects something to acknowledge.
                self._call.answer(_options(180))
                self._call.answer(_options(200))

    def refuse(self, status: int = 486) -> None:
        self._end(_options(status))

    def _end(self, options: Any) -> None:
        if self._call and not self._call.is_over:
            with self._trying():
                self._call.hangup(options)
            self._tap.close()

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        if self._call:
            with self._trying("refer", LegSignal.REFER_FAILED):
                self._call.xfer(f"<{target}>", _options(headers=headers))

    def press(self, key: str) -> None:
        if self._call:
            with self._trying():
                self._call.dialDtmf(key)

    def hang_up(self, *, failed: bool = False) -> None:
        self._end(_options(headers={"Reason": FAILURE_REASON} if failed else {}))
