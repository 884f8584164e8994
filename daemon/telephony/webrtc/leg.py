"""A Leg to a browser, over WebRTC with aiortc. Keys and the hang-up come by a data channel."""

import asyncio
import contextlib
import fractions
import re
import time
from collections import deque
from collections.abc import Callable, Mapping

import aioice.ice
import numpy as np
from aiortc import (
    MediaStreamTrack,
    RTCConfiguration,
    RTCDataChannel,
    RTCPeerConnection,
    RTCRtpSender,
    RTCSessionDescription,
)
from aiortc.mediastreams import MediaStreamError
from av import AudioFrame

from clinicline.daemon.telephony.leg import Key, LegSignal
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, silence

_CONNECT_S = 20
_LOST_S = 5
_MAX_UNREAD_FRAMES = 100
_MAX_UNSENT = 2 * RATE
_MAX_EVENTS = 64
_KEY_S = 0.1


def bind_only_to(host: str) -> None:
    """aioice has no setting for it, and would take every address but loopback."""
    if host not in ("0.0.0.0", "::"):
        aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: [host]


class _Outgoing(MediaStreamTrack):
    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self.unsent = silence(0)
        self._sent = 0
        self._began = 0.0

    async def recv(self) -> AudioFrame:
        self._began = self._began or time.monotonic()
        await asyncio.sleep(self._began + self._sent * FRAME_S - time.monotonic())
        pcm = self.unsent[:FRAME]
        self.unsent = self.unsent[FRAME:]
        samples = np.pad(pcm, (0, FRAME - len(pcm)))[np.newaxis]
        frame = AudioFrame.from_ndarray(samples, format="s16", layout="mono")
        frame.sample_rate = RATE
        frame.time_base = fractions.Fraction(1, RATE)
        frame.pts = self._sent * FRAME
        self._sent += 1
        return frame


class WebRtcLeg:
    number = ""
    headers: Mapping[str, str] = {}

    def __init__(self) -> None:
        # Left to itself, aiortc asks a public STUN server.
        self._peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._outgoing = _Outgoing()
        self._audio: deque[Pcm] = deque(maxlen=_MAX_UNREAD_FRAMES)
        self._events: list[LegSignal | Key] = []
        self._channel: RTCDataChannel | None = None
        self._over = asyncio.Event()
        self._peer.on("datachannel", self._on_channel)

    async def accept(self, offer: str) -> str:
        """Raises ValueError if it is not an offer of G.711 audio."""
        sender = self._peer.addTransceiver(self._outgoing)
        codecs = RTCRtpSender.getCapabilities("audio").codecs
        sender.setCodecPreferences([codec for codec in codecs if codec.mimeType == "audio/PCMU"])
        # Without the browser's candidates we send only to an address that has reached us.
        offer = re.sub(r"(?m)^a=(?:candidate:|end-of-candidates).*\n?", "", offer)
        try:
            await self._peer.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            if sender.mid is None:
                raise ValueError
            await self._peer.setLocalDescription(await self._peer.createAnswer())
        except Exception:  # noqa: BLE001 - aiortc's parser raises whatever bad input leads it to
            await self._peer.close()
            raise ValueError("The browser did not offer audio that can be used.") from None
        return self._peer.localDescription.sdp

    def _on_channel(self, channel: RTCDataChannel) -> None:
        self._channel = channel
        channel.on("message", self._on_message)

    def _on_message(self, message: str | bytes) -> None:
        if message == "bye":
            self._over.set()
        elif isinstance(message, str) and re.fullmatch(r"[0-9*#]", message):
            self._add_key(message)

    def _add_key(self, key: str) -> None:
        if len(self._events) < _MAX_EVENTS:
            self._events.append(Key(key, _KEY_S))

    async def _take_frame(self, seconds: float) -> None:
        frame = await asyncio.wait_for(self._peer.getReceivers()[0].track.recv(), seconds)
        assert isinstance(frame, AudioFrame)
        self._audio.append(frame.to_ndarray().reshape(-1).astype(np.int16))

    async def run(self, on_audio: Callable[[], None]) -> None:
        """From the first audio until either end hangs up, or the browser is lost."""
        try:
            await self._take_frame(_CONNECT_S)
            on_audio()
            while not self._over.is_set():
                await self._take_frame(_LOST_S)
        except (TimeoutError, MediaStreamError):
            if not self._over.is_set():
                self._events.append(LegSignal.LOST)
        finally:
            self.hang_up()
            with contextlib.suppress(TimeoutError):
                await asyncio.sleep(_KEY_S)  # for the goodbye to be sent
                await asyncio.wait_for(self._peer.close(), _LOST_S)

    def tell(self, message: str) -> None:
        if self._channel and self._channel.readyState == "open":
            self._channel.send(message)

    def events(self) -> list[LegSignal | Key]:
        events = self._events
        self._events = []
        if self._over.is_set():
            events.append(LegSignal.CLOSED)
        return events

    def read(self) -> Pcm:
        audio = np.concatenate([silence(0), *self._audio])
        self._audio.clear()
        return audio

    def write(self, pcm: Pcm) -> None:
        self._outgoing.unsent = np.concatenate([self._outgoing.unsent, pcm])[-_MAX_UNSENT:]

    def flush(self) -> None:
        self._outgoing.unsent = silence(0)

    def answer(self) -> None:
        self._events.append(LegSignal.ANSWERED)

    def refuse(self) -> None:
        self.tell("Every line is busy.")
        self.hang_up()

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        """There is no PBX behind a browser, so the transfer is bridged."""
        self._events.append(LegSignal.REFER_REFUSED)

    def press(self, key: str) -> None:
        """A person in a browser has no use for the caller's keys."""

    def hang_up(self, *, failed: bool = False) -> None:
        if not self._over.is_set():
            self.tell("bye")
            self._over.set()
