"""Makes clean synthetic speech sound like many people, rooms and telephone lines."""

import math
import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from clinicline.tools.train.adapters.corpus import RECORDED_RATE, Recording
from clinicline.tools.train.adapters.crops import Crop

RATE = 16_000
_HOP = 160
_MU = 255


class Telephone:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        sizes = [len(recording.pcm) for recording in recordings]
        firsts = np.cumsum([0, *sizes]).tolist()
        self._first = {each.line: at for each, at in zip(recordings, firsts, strict=False)}
        self._audio = torch.from_numpy(np.concatenate([each.pcm for each in recordings]))
        self._rows = 0

    def _between(self, low: float, high: float) -> Tensor:
        """A value for each row of the batch."""
        return low + (high - low) * torch.rand(self._rows, 1)

    def _sometimes(self, chance: float) -> Tensor:
        return self._between(0, 1) < chance

    def _column(self, values: Sequence[float]) -> Tensor:
        return torch.tensor(values, dtype=torch.float64)[:, None]

    def _read(self, crops: Sequence[Crop], speeds: Sequence[float], samples: int) -> Tensor:
        """Played faster or slower, a voice seems to come from a smaller or larger person."""
        steps = torch.arange(samples) * (RECORDED_RATE / RATE)
        at = self._column([crop.start_s * RECORDED_RATE for crop in crops])
        at = at + steps * self._column(speeds)
        inside = (at >= 0) & (at < self._column([len(crop.recording.pcm) - 1 for crop in crops]))
        at = at * inside + self._column([self._first[crop.recording.line] for crop in crops])
        whole = at.long()
        left = self._audio[whole].float()
        wave = torch.lerp(left, self._audio[whole + 1].float(), (at - whole).float())
        return wave * inside / 32768

    def _wandering(self, points: int, length: int) -> Tensor:
        """A smooth random curve for each row."""
        knots = torch.randn(self._rows, 1, points)
        return functional.interpolate(knots, length, mode="linear")[:, 0]

    def _room(self, samples: int) -> Tensor:
        seconds = torch.arange(RATE // 2) / RATE
        echoes = torch.randn(self._rows, len(seconds))
        echoes *= torch.exp(-6.9 * seconds / self._between(0.1, 0.7))
        echoes *= _gain(self._between(-20, -2)) * self._sometimes(0.5) / echoes.norm(dim=1)[:, None]
        echoes[:, 0] = 1
        return torch.fft.rfft(echoes, samples)

    def _background(self, samples: int, has_words: Tensor) -> Tensor:
        """Hiss or rumble, and sometimes bangs, music or another voice, against speech at 0 dB."""
        noise = torch.fft.rfft(torch.randn(self._rows, samples))
        hertz = torch.fft.rfftfreq(samples, 1 / RATE).clamp(min=150)
        noise *= hertz ** self._between(-1.2, 0) * _gain(5 * self._wandering(12, len(hertz)))
        noise = _at_unit_level(torch.fft.irfft(noise, samples))
        bangs = (self._wandering(samples // 1500, samples) - 1.3).clamp(min=0) * self._sometimes(
            0.2
        )
        seconds = torch.arange(samples) / RATE
        pitch = self._between(100, 700)
        notes = torch.sin(2 * math.pi * pitch * seconds + 2 * torch.sin(math.tau * pitch * seconds))
        notes *= (self._wandering(samples // 6000, samples) > 0) * self._sometimes(0.08)
        at = (torch.rand(self._rows, 1) * (len(self._audio) - 2 * samples)).long()
        voice = _at_unit_level(self._audio[at + torch.arange(samples) * 3 // 2].float())
        return (
            noise * (_gain(self._between(-50, -8)) + bangs * _gain(self._between(-15, 5)))
            + notes * _gain(self._between(-30, -8))
            + voice * _gain(self._between(-35, -14)) * self._sometimes(0.15) * has_words
        )

    def _line(self, wave: Tensor, kept: Tensor) -> Tensor:
        """A handset's colour, the telephone band, clipping, lost packets and µ-law."""
        samples = wave.shape[1]
        hertz = torch.fft.rfftfreq(samples, 1 / RATE)[: samples // 4 + 1]
        band = torch.sigmoid((hertz - self._between(40, 350)) / 30)
        band = band * torch.sigmoid((self._between(3200, 4200) - hertz) / 60)
        colour = _gain(self._between(0, 6) * self._wandering(8, len(hertz)))
        wave = torch.fft.irfft(torch.fft.rfft(wave)[:, : len(hertz)] * band * colour, samples // 2)
        wave = _at_peak(wave * kept[:, ::2], 1)
        wave = (wave * _gain(self._between(0, 12) * self._sometimes(0.15))).clamp(-1, 1)
        packets = torch.rand(self._rows, samples // 320)
        wave *= (packets > 0.03 * self._sometimes(0.15)).repeat_interleave(160, 1)
        wave *= _gain(self._between(-30, -3))
        code = (wave.sign() * torch.log1p(_MU * wave.abs()) / math.log1p(_MU) * 127).round() / 127
        wave = code.sign() * torch.expm1(code.abs() * math.log1p(_MU)) / _MU
        # As the recogniser's resampler does.
        spectrum = torch.fft.rfft(wave) * torch.sigmoid((3820 - hertz) / 35)
        return _at_peak(torch.fft.irfft(spectrum, samples) * kept, 0.5)

    def hear(self, crops: Sequence[Crop]) -> tuple[Tensor, Tensor]:
        """The crops at 16 kHz, padded with zeros, and the length of each in 10 ms frames."""
        self._rows = len(crops)
        speeds = [random.uniform(0.87, 1.15) for _ in crops]
        lengths = [
            2 * round((crop.end_s - crop.start_s) / speed * 50)
            for crop, speed in zip(crops, speeds, strict=True)
        ]
        # With room for the echoes, in a size that is quick to transform.
        samples = math.ceil(max(lengths) / 100 + 0.5) * 100 * _HOP
        frames = torch.tensor(lengths)
        kept = torch.arange(samples) < frames[:, None] * _HOP
        speech = self._read(crops, speeds, samples)
        speech *= _gain(self._between(0, 5) * self._wandering(samples // 8000, samples)) / 0.06
        speech = torch.fft.irfft(torch.fft.rfft(speech) * self._room(samples), samples)
        # A voice that is alone must be written down, however faint it is.
        has_words = self._column([len(crop.words) > 0 for crop in crops]).bool()
        return self._line(speech + self._background(samples, has_words), kept), frames


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _at_unit_level(wave: Tensor) -> Tensor:
    return wave / (wave.std(dim=1, keepdim=True) + 1e-9)


def _at_peak(wave: Tensor, peak: float) -> Tensor:
    return wave * peak / (wave.abs().amax(dim=1, keepdim=True) + 1e-9)
