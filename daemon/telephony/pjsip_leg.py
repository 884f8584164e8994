"""A Leg on one PJSIP call."""

import contextlib
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pjsua2

from clinicline.daemon.telephony.leg import Key, Signal, refusal
from clinicline.daemon.telephony.pjsip_audio import PjsipAudio
from clinicline.daemon.telephony.referral import Referral
from clinicline.daemon.telephony.sip_message import SipMessage
from clinicline.dsp.audio import Pcm, silence

log = logging.getLogger(__name__)

_COUNTS_EVERY_S = 0.2
_KEY_RELEASED = 2
_GONE = (408, 481, 503)  # what ends a call whose far end stopped answering
_NOT_SENDING = (pjsua2.PJSUA_CALL_MEDIA_REMOTE_HOLD, pjsua2.PJSUA_CALL_MEDIA_NONE)


def _options(status: int = 0, headers: Mapping[str, str] = {}) -> Any:
    options = pjsua2.CallOpParam(True)
    options.statusCode, options.opt.videoCount = status, 0
    for name, value in headers.items():
        header = pjsua2.SipHeader()
        header.hName, header.hValue = name, value
        options.txOption.headers.append(header)
    return options


class _Call(pjsua2.Call):  # type: ignore[misc]
    """PJSIP's callbacks, as events."""

    def __init__(
        self, account: Any, number: int, events: deque[Signal | Key], referral: Referral
    ) -> None:
        super().__init__(account, number)
        self.audio: PjsipAudio | None = None
        self.is_over = self._is_held = self._was_answered = False
        self.stream_index = 0
        self._events = events
        self._referral = referral

    def onCallTsxState(self, change: Any) -> None:
        event = change.e.body.tsxState
        if event.type == pjsua2.PJSIP_EVENT_RX_MSG:
            text, is_sent = event.src.rdata.wholeMsg, False
        elif event.type == pjsua2.PJSIP_EVENT_TX_MSG:
            text, is_sent = event.src.tdata.wholeMsg, True
        else:
            return
        self._referral.see(SipMessage.parse(text.encode(errors="replace"), is_sent=is_sent))

    def onCallState(self, _: Any) -> None:
        info = self.getInfo()
        if info.state == pjsua2.PJSIP_INV_STATE_CONFIRMED and not self._was_answered:
            self._was_answered = True
            self._events.append(Signal.ANSWERED)
        elif info.state == pjsua2.PJSIP_INV_STATE_DISCONNECTED:
            self.is_over = True
            lost = self._was_answered and info.lastStatusCode in _GONE
            self._events.extend(
                [*[Signal.LOST] * lost, *refusal(info.lastStatusCode), Signal.CLOSED]
            )

    def onCallMediaState(self, _: Any) -> None:
        info = self.getInfo()
        statuses = {m.index: m.status for m in info.media if m.type == pjsua2.PJMEDIA_TYPE_AUDIO}
        self.stream_index = min(statuses, default=0)
        is_held = all(status in _NOT_SENDING for status in statuses.values())
        if is_held != self._is_held:
            self._is_held = is_held
            self._events.append(Signal.HELD if is_held else Signal.RESUMED)
        # Each renegotiation may make a new stream.
        with contextlib.suppress(pjsua2.Error):
            stream, self.audio = self.getAudioMedia(-1), self.audio or PjsipAudio.borrow()
            stream.startTransmit(self.audio)
            self.audio.startTransmit(stream)

    def onCallSdpCreated(self, made: Any) -> None:
        """Many phones send keys as payload type 101, whichever they are offered."""
        offer, keys = made.sdp.wholeSdp, re.search(r"rtpmap:(\d+) tele", made.sdp.wholeSdp)
        if keys and not made.remSdp.wholeSdp and not self._was_answered:
            place = rf"(?m)^(a=rtpmap:|a=fmtp:|m=audio \d+ \S+ (?:\d+ )*){keys[1]}\b"
            made.sdp.wholeSdp = re.sub(place, r"\g<1>101", offer)

    def onDtmfEvent(self, event: Any) -> None:
        if event.flags & _KEY_RELEASED or event.method == pjsua2.PJSUA_DTMF_METHOD_SIP_INFO:
            self._events.append(Key(event.digit, min(event.duration / 1000, 10)))

    def onCallTransferStatus(self, report: Any) -> None:
        if report.statusCode >= 300:
            self._events.append(Signal.REFER_FAILED)
        elif report.statusCode >= 200:
            self._events.extend([Signal.REFER_SUCCEEDED, Signal.CLOSED])

    def onCallTransferRequest(self, request: Any) -> None:
        """Otherwise anyone on a call could have us dial any number."""
        request.statusCode = 403

    def onCallReplaceRequest(self, request: Any) -> None:
        request.statusCode = 403


class PjsipLeg:
    def __init__(
        self, account: Any, route: Callable[[str], str], number: int = pjsua2.PJSUA_INVALID_ID
    ) -> None:
        self.number = ""
        self.headers: dict[str, str] = {}
        self._events: deque[Signal | Key] = deque(maxlen=256)
        self._referral = Referral()
        self._call: Any = _Call(account, number, self._events, self._referral)
        self._route = route
        self._counted_at, self._packets, self._reports = 0.0, 0, 0
        self._is_flowing = False

    @contextlib.contextmanager
    def _trying(self, doing: str = "", on_failure: Signal | None = None) -> Iterator[None]:
        try:
            yield
        except pjsua2.Error as error:
            if on_failure:
                log.warning("SIP %s failed: %s", doing, error.reason)
                self._events.append(on_failure)

    def free_if_over(self) -> bool:
        """At once, because a Call that outlives its slot hangs up on the next one in it."""
        if self._call and self._call.is_over:
            if self._call.audio:
                self._call.audio.give_back()
            self._call = None
        return not self._call

    def dial(self, target: str, headers: Mapping[str, str]) -> None:
        self._call.is_over = True
        with self._trying("dial", Signal.CLOSED):
            self._call.makeCall(f"<{self._route(target)}>", _options(headers=headers))
            self._call.is_over = Signal.CLOSED in self._events

    def events(self) -> list[Signal | Key]:
        # PJSIP may report a failed transfer before the message that explains it.
        failure = self._referral.failure
        events = [failure if event is Signal.REFER_FAILED else event for event in self._events]
        self._events.clear()
        return events

    def _count_packets(self) -> None:
        if (now := time.monotonic()) - self._counted_at < _COUNTS_EVERY_S:
            return
        self._counted_at = now
        with self._trying():
            counts = self._call.getStreamStat(self._call.stream_index)
            packets, reports = counts.rtcp.rxStat.pkt, counts.rtcp.txStat.updateCount
            self._is_flowing, self._packets = 0 < packets != self._packets, packets
            if reports != self._reports:
                self._reports = reports
                self._events.append(Signal.ALIVE)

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
        with self._trying("answer", Signal.CLOSED):
            # A caller that requires PRACK expects something to acknowledge.
            for status in (180, 200) if self._call else ():
                self._call.answer(_options(status))

    def refuse(self, status: int = 486) -> None:
        if self._call and not self._call.is_over:
            with self._trying():
                self._call.hangup(_options(status))

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        if self._call:
            with self._trying("refer", Signal.REFER_FAILED):
                self._call.xfer(f"<{target}>", _options(headers=headers))

    def press(self, key: str) -> None:
        if self._call:
            with self._trying():
                self._call.dialDtmf(key)

    def hang_up(self) -> None:
        self.refuse(0)
