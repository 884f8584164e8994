"""Plays fixed phrases to the caller, and keeps the transcript to what was really played."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from clinicline.daemon.telephony.party import Party
from clinicline.daemon.telephony.playback import words_played
from clinicline.daemon.transfer.context import TransferLog
from clinicline.dsp.audio import RATE, Pcm, ringback, silence

_RINGBACK = np.tile(ringback(), 2)


class Announcer:
    def __init__(
        self,
        caller: Party,
        audio: Mapping[str, Pcm],
        log: TransferLog,
        on_say: Callable[[str, float, float], None],
    ) -> None:
        """`on_say` is told each phrase's words, start and end."""
        self._caller = caller
        self._audio = audio
        self._log = log
        self._on_say = on_say
        self._logged: tuple[str, float] | None = None
        caller.playback.on_stop = self.cut

    def say(self, text: str, now: float) -> None:
        self._caller.playback.play(self._audio[text], now)
        self._note(text, now, now + len(self._audio[text]) / RATE)

    def ring(self, text: str, now: float) -> None:
        """The words, if there are any, and the ringing tone, in turn until something else plays."""
        if not text:
            self._caller.playback.play(silence(0), now, then_repeat=_RINGBACK)
            return
        pcm = self._audio[text]
        self._caller.playback.play(pcm, now, then_repeat=np.concatenate([_RINGBACK, pcm]))
        self._note(text, now, math.inf)

    def _note(self, text: str, now: float, until: float) -> None:
        self._on_say(text, now, until)
        if self._log.is_heard and self._caller.held_since is None:
            self._log.said(text, now)
            self._logged = text, now

    def cut(self, now: float) -> None:
        """The caller hears no more of the latest phrase."""
        if self._logged:
            text, began = self._logged
            self._logged = None
            self._log.cut_short(text.split()[words_played(text, self._audio[text], now - began) :])
