"""The RTP side of a SIPp phone. It shares no code with the daemon's SIP engines, on purpose."""

import base64
import contextlib
import os
import random
import socket
import struct
import threading
import time

import numpy as np
from pylibsrtp import Policy, Session

from clinicline.dsp.audio import FRAME, FRAME_S, silence
from tests.support.audio import frames

PCMU = 0
PCMA = 8
G722 = 9
KEY_EVENT = 101
_IP_RECVERR = 11


def _g711(payload_type):
    code = np.arange(256) ^ (0xFF if payload_type == PCMU else 0x55)
    exponent = code >> 4 & 7
    mantissa = code & 15
    negative = code >> 7
    if payload_type == PCMU:
        return np.where(negative, -1, 1) * (((mantissa * 8 + 132) << exponent) - 132)
    size = np.where(exponent, (mantissa * 8 + 132) << exponent, mantissa * 16 + 8)
    return np.where(negative, 1, -1) * size


def encode(pcm, payload_type):
    return np.abs(pcm[:, None] - _g711(payload_type)).argmin(axis=1).astype(np.uint8).tobytes()


def decode(payload, payload_type):
    return _g711(payload_type)[np.frombuffer(payload, np.uint8)].astype(np.int16)


class _FirstEvent(bytes):
    """The packet that begins a key press."""


class Media:
    """Sends a packet every 20 ms to wherever RTP comes from, until that port is closed.

    The port may be the next call's, which PJSIP would give to the first sender that it hears.
    """

    def __init__(self, payload_type=PCMU, srtp=False):
        self.payload_type = payload_type
        self.sends_silence = True
        self.padding = 0
        self.sources = 0
        self.extension_words = 0
        self.drops_every = 0
        self.echoes = 0
        self.loss = 0
        self.jitter_s = 0
        self._chance = random.Random(1)
        self._delayed = []
        self._echoed = 1
        self._key = os.urandom(30) if srtp else b""
        self._sealing = Session(Policy(self._key, Policy.SSRC_ANY_OUTBOUND)) if srtp else None
        self._opening = None
        self.keys_received = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_IP, _IP_RECVERR, 1)
        self.port = self._socket.getsockname()[1]
        self.peer = None
        self._peer_has_left = False
        self._queue = []
        self._received = [silence(0)]
        self._sequence = 1000
        self._timestamp = 1000
        self._open = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    @property
    def description(self):
        key = base64.b64encode(self._key).decode()
        crypto = f"a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:{key}\n" if key else ""
        profile = "SAVP" if key else "AVP"
        return {"rtp": self.port, "codec": self.payload_type, "profile": profile, "crypto": crypto}

    def open_with(self, key):
        self._opening = Session(Policy(base64.b64decode(key), Policy.SSRC_ANY_INBOUND))

    def say(self, pcm):
        self._queue += frames(pcm)

    def press(self, key, updates=4, ends=3):
        """`updates` and `ends` are how many packets of each kind get through."""
        code = "0123456789*#".index(key)
        steps = [(0, n + 1) for n in range(updates)] + [(0x80, 5)] * ends
        events = [struct.pack("!BBH", code, end | 10, n * FRAME) for end, n in steps]
        self._queue += [_FirstEvent(events[0]), *events[1:]]

    def jump(self):
        self._sequence += 20000
        self._timestamp -= 5_000_000

    @property
    def finished(self):
        return not self._queue

    def heard(self, last_s=None):
        return np.concatenate(self._received[-round(last_s / FRAME_S) if last_s else 0 :])

    def _run(self):
        due = time.monotonic()
        key_began = None
        while self._open:
            due += FRAME_S
            time.sleep(max(0, due - time.monotonic()))
            self._receive()
            self._timestamp += FRAME
            if not self.peer or not (self._queue or self.sends_silence):
                continue
            item = self._queue.pop(0) if self._queue else silence(FRAME_S)
            if isinstance(item, bytes):
                is_first = isinstance(item, _FirstEvent)
                kind = KEY_EVENT | (0x80 if is_first and item[1] < 0x80 else 0)
                payload = item
                if is_first:
                    key_began = self._timestamp
                stamp = key_began
            else:
                if self.echoes and self._echoed < len(self._received) - 5:
                    item = item + self.echoes * self._received[self._echoed]
                    self._echoed += 1
                kind = self.payload_type
                payload = encode(item, self.payload_type)
                stamp = self._timestamp
            self._sequence += 1
            if not self.drops_every or self._sequence % self.drops_every:
                self._send(self._packet(kind, stamp, payload), due)

    def _packet(self, kind, stamp, payload):
        """Whatever is not payload is zeros, which in G.711 are loud."""
        flags = 0x80 | self.sources
        extras = bytes(4 * self.sources)
        padding = b""
        if words := self.extension_words:
            flags |= 0x10
            extras += struct.pack("!HH", 0xBEDE, words) + bytes(4 * words)
        if self.padding:
            flags |= 0x20
            padding = bytes(self.padding - 1) + bytes([self.padding])
        header = struct.pack("!BBHII", flags, kind, self._sequence % 2**16, stamp % 2**32, 7)
        return header + extras + payload + padding

    def _send(self, packet, now):
        if self._chance.random() >= self.loss:
            packet = self._sealing.protect(packet) if self._sealing else packet
            self._delayed.append((now + self._chance.uniform(0, self.jitter_s), packet))
        for item in sorted(self._delayed):
            if item[0] <= now + FRAME_S / 2:
                self._delayed.remove(item)
                if not self._peer_has_left:
                    with self._noting_a_refusal():
                        self._socket.sendto(item[1], self.peer)

    @contextlib.contextmanager
    def _noting_a_refusal(self):
        try:
            yield
        except ConnectionRefusedError:
            self._peer_has_left = True

    def _receive(self):
        with contextlib.suppress(BlockingIOError), self._noting_a_refusal():
            while True:
                packet, sender = self._socket.recvfrom(2000)
                kind = packet[1] & 0x7F
                if self._key:
                    if not self._opening or kind not in (PCMU, PCMA, KEY_EVENT):
                        continue
                    packet = self._opening.unprotect(packet)
                if kind in (PCMU, PCMA):
                    self.peer = sender
                    self._peer_has_left = False
                    self._received.append(decode(packet[12:], kind))
                elif kind == KEY_EVENT:
                    self.keys_received.append(packet[12])

    def close(self):
        self._open = False
        self._thread.join()
        self._socket.close()
