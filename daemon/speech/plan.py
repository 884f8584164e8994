"""Chooses the recognition models and workers for this machine, where the settings leave it open."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.speech import AUTO
from clinicline.daemon.speech.backlog import Lane
from clinicline.models.asr import RecognizerSetup
from clinicline.models.hypothesis import BEAMS

TINY = "openai/whisper-tiny.en"
BASE = "openai/whisper-base.en"
_MANY_CORES = 8
_MOST_WORKERS = 12
_MOST_SECOND_WORKERS = 4


@dataclass(frozen=True)
class AsrPlan:
    settings: Settings
    cores: int
    model: str
    workers: int
    second_model: str
    second_workers: int
    second_threads: int

    @classmethod
    def of(cls, settings: Settings, cores: int = 0) -> "AsrPlan":
        asr = settings.asr
        cores = cores or len(os.sched_getaffinity(0))
        is_large = cores >= _MANY_CORES
        model = (BASE if is_large else TINY) if asr.model == AUTO else asr.model
        # No larger one has an adapter, without which it cannot tell when a turn has ended.
        second = BASE if asr.second_model == AUTO else asr.second_model
        # On a small machine the second model has whatever time triage leaves.
        workers = cores // 2 if is_large else max(min(cores, 2), cores - 2)
        second_workers = min(max(1, cores // 4 if is_large else cores // 2), _MOST_SECOND_WORKERS)
        return cls(
            settings,
            cores,
            model,
            asr.workers or min(workers, _MOST_WORKERS),
            second,
            second_workers if second else 0,
            asr.threads or (2 if is_large else 1),
        )

    @property
    def language_model(self) -> str:
        return self.settings.asr.language_model if self.second_model else ""

    @property
    def lanes(self) -> tuple[Lane, ...]:
        """Those that have a model to serve them."""
        is_served = {
            Lane.FAST: True,
            Lane.SECOND: bool(self.second_model),
            Lane.LANGUAGE: bool(self.language_model),
            # A model without an adapter is too slow for it.
            Lane.RECHECK: (self.model, self.second_model) == (TINY, BASE),
        }
        return tuple(lane for lane in Lane if is_served[lane])

    @property
    def outbound_model(self) -> str:
        named = self.settings.asr.second_model
        own = self.settings.outbound.model
        return own or ("" if named == AUTO else named) or self.language_model or self.model

    @property
    def models(self) -> list[str]:
        names = (self.model, self.second_model, self.language_model, self.outbound_model)
        return list(dict.fromkeys(filter(None, names)))

    def setups(self, vocabulary: Iterable[str]) -> dict[Lane, RecognizerSetup]:
        asr = self.settings.asr
        terms = tuple(vocabulary)
        chosen = {
            Lane.FAST: (self.model, asr.window_s, asr.threads or 1),
            Lane.SECOND: (self.second_model, asr.second_window_s, self.second_threads),
            Lane.LANGUAGE: (self.language_model, asr.second_window_s, self.second_threads),
        }
        return {
            lane: RecognizerSetup(
                self.settings.library.whisper(name),
                window_s,
                terms,
                asr.device,
                threads,
                only_foreign=lane is Lane.LANGUAGE,
                beams=BEAMS if lane is Lane.SECOND else 1,
            )
            for lane, (name, window_s, threads) in chosen.items()
            if name
        }

    def __str__(self) -> str:
        triage = f"{self.cores} cores: triage listens with {self.workers} x {self.model}"
        if not self.second_model:
            return triage
        return f"{triage}, and the assistant with {self.second_workers} x {self.second_model}"
