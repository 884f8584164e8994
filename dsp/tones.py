"""Detects North American call-progress tones, fax tones, a voicemail beep and hold music."""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from clinicline.dsp.audio import RATE, Pcm, silence
from clinicline.dsp.energy import level_dbm0

# Long enough to tell 440 Hz from 480, and short enough to fit in each tone of an intercept.
BLOCK = 800
BLOCK_S = BLOCK / RATE
_WINDOW = np.hanning(BLOCK)
_HERTZ_A_BIN = RATE // BLOCK
_BAND = slice(200 // _HERTZ_A_BIN, 3400 // _HERTZ_A_BIN)
_AUDIBLE_DBM0 = -48
_PURE = 0.88
_EACH_OF_A_PAIR = 0.15
_FLATTEST_MUSIC = 0.2  # white noise has about 0.56
_SAME_TONE_HERTZ = 20
_INTERCEPT = (range(890, 1010), range(1350, 1450), range(1750, 1800))
_FAX_ANSWER = range(2070, 2140)
_FAX_CALLING = range(1070, 1140)


class Tone(StrEnum):
    RINGING = auto()
    BUSY = auto()
    OUT_OF_SERVICE = auto()
    FAX = auto()
    BEEP = auto()


_PAIRS = {Tone.RINGING: (440, 480), Tone.BUSY: (480, 620)}


@dataclass(frozen=True)
class Block:
    is_audible: bool = False
    is_musical: bool = False
    pair: Tone | None = None
    hertz: int = 0  # if it is one pure tone


def read_block(pcm: Pcm) -> Block:
    if level_dbm0(pcm) < _AUDIBLE_DBM0:
        return Block()
    power = np.abs(np.fft.rfft((pcm - pcm.mean()) * _WINDOW)) ** 2 + 1e-9
    total = power.sum()

    def share(hertz: int, bins: int) -> float:
        at = hertz // _HERTZ_A_BIN
        return float(power[max(0, at - bins) : at + bins + 1].sum() / total)

    for tone, pair in _PAIRS.items():
        shares = [share(hertz, 1) for hertz in pair]
        if sum(shares) > _PURE and min(shares) > _EACH_OF_A_PAIR:
            return Block(is_audible=True, pair=tone)
    peak = int(power.argmax()) * _HERTZ_A_BIN
    band = power[_BAND]
    flatness = np.exp(np.log(band).mean()) / band.mean()
    # Mains hum is steady and tonal too, and lies below the band.
    is_musical = bool(flatness < _FLATTEST_MUSIC and band.sum() > 0.05 * total)
    is_pure = 300 <= peak <= 2600 and share(peak, 3) > _PURE
    return Block(is_audible=True, is_musical=is_musical, hertz=peak if is_pure else 0)


class ToneDetector:
    """Takes audio in pieces of any size. It reports a tone with how long ago it began."""

    def __init__(self) -> None:
        self.blocks: deque[Block] = deque([Block()] * 50, maxlen=50)
        self._unread = silence(0)

    def feed(self, pcm: Pcm) -> list[tuple[Block, Tone | None, float]]:
        self._unread = np.concatenate([self._unread, pcm])
        found = []
        while len(self._unread) >= BLOCK:
            block = read_block(self._unread[:BLOCK])
            self.blocks.append(block)
            self._unread = self._unread[BLOCK:]
            tone, blocks = self._tone(list(self.blocks)[::-1]) or (None, 0)
            found.append((block, tone, blocks * BLOCK_S))
        return found

    def _tone(self, past: list[Block]) -> tuple[Tone, int] | None:
        """`past` has the newest first."""
        if all(block.pair is Tone.RINGING for block in past[:4]):
            return Tone.RINGING, 4
        busy = [age for age, block in enumerate(past[:30], 1) if block.pair is Tone.BUSY]
        # A held chord has no gaps.
        if past[0].pair is Tone.BUSY and 4 <= len(busy) < busy[-1] - 1:
            return Tone.BUSY, busy[-1]
        # The answering tone may reverse its phase twice a second.
        if past[0].hertz and sum(block.hertz in _FAX_ANSWER for block in past[:12]) >= 9:
            return Tone.FAX, 12
        if past[0].hertz in _INTERCEPT[2]:
            ages = [[a for a, b in enumerate(past[:12]) if b.hertz in band] for band in _INTERCEPT]
            if all(ages) and ages[0][0] > ages[1][0] and len({b.hertz for b in past[:12]}) < 8:
                return Tone.OUT_OF_SERVICE, ages[0][-1] + 1
        return self._beep(past)

    @staticmethod
    def _beep(past: list[Block]) -> tuple[Tone, int] | None:
        """One pure tone that has just ended, in a quiet that music would not leave."""
        if any(block.is_audible for block in past[:2]) or not past[2].is_audible:
            return None
        first = 2 if past[2].hertz else 3
        hertz = past[first].hertz
        others = (a for a in range(first, 25) if abs(past[a].hertz - hertz) > _SAME_TONE_HERTZ)
        end = next(others, 0)
        if not (hertz and end) or hertz in _INTERCEPT[2]:
            return None
        if end - first < 2 and (past[end + 1].is_audible or past[end + 2].is_audible):
            return None
        if hertz in _FAX_CALLING and any(block.hertz in _FAX_CALLING for block in past[end + 20 :]):
            return Tone.FAX, len(past) - 5
        return Tone.BEEP, end
