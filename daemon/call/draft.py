"""A turn in progress. It begins at a pause, and is dropped if the caller goes on."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from clinicline.daemon.call.playout import PlayoutPiece
from clinicline.daemon.dialogue.jobs import Backend, Job, JobFailed, Steps, SubmitJob
from clinicline.daemon.dialogue.turn import Turn

_LOOK_UP_S = 0.8
_SLOW_S = 1.5
_STILL_SLOW_S = 7


class DraftTurn:
    def __init__(self, turn: Turn, steps: Steps[None], ask: SubmitJob) -> None:
        self.turn = turn
        self.is_final = False
        self.is_ready = False
        self.had_effects = False
        self.pieces: list[PlayoutPiece] = []
        self.pieces_sent = 0  # to the playout
        self.job: Job[Any] | None = None
        self._answer: Future[Any] | None = None  # to the job, once it has been sent
        self._streamed: list[str] = []
        self._steps = steps
        self._ask = ask
        self._filler_at: float | None = None
        self._fillers = 0
        self._resume(lambda: next(steps))

    def _resume(self, step: Callable[[], Job[Any]]) -> None:
        self._answer = None
        self._streamed = []
        try:
            self.job = step()
        except StopIteration:
            self.job = None
            self.is_ready = True

    def _resume_with(self, answer: Future[Any]) -> None:
        if answer.cancelled():
            self._resume(lambda: self._steps.throw(JobFailed("cancelled")))
        elif error := answer.exception():
            self._resume(lambda: self._steps.throw(error))
        else:
            self._resume(lambda: self._steps.send(answer.result()))

    def advance(self) -> None:
        """Runs the turn's jobs. One that writes or costs money waits until the turn is final."""
        while self.job and (self.is_final or not self.job.has_effects):
            self.had_effects = self.had_effects or self.job.has_effects
            if not self._answer:
                self._answer = self._ask(self.job, self._streamed.append)
            if not self._answer.done():
                return
            self._resume_with(self._answer)

    def filler(self, now: float) -> str:
        """The phrase that is due, if any, while the caller waits for the practice."""
        if not self.job or self.job.backend is not Backend.PRACTICE:
            return ""
        self._filler_at = self._filler_at or now + _SLOW_S
        if now < self._filler_at:
            return ""
        self._filler_at = now + _STILL_SLOW_S
        self._fillers += 1
        return "one_moment" if self._fillers == 1 else "still_waiting"

    @property
    def sentences(self) -> list[str]:
        """Those that are settled, with any that a model is still adding to."""
        return [*self.turn.reply.sentences, *self._streamed]

    @property
    def can_be_undone(self) -> bool:
        return not (self.turn.reply.requests or (self.job and self.job.has_effects))

    def knows_its_effects(self, quiet_s: float) -> bool:
        """A look-up may lead to a write. A slow one is not waited for."""
        return self.is_ready or not self.can_be_undone or quiet_s >= _LOOK_UP_S

    @property
    def is_writing(self) -> bool:
        return bool(self._answer and self.job and self.job.writes)

    def drop(self) -> None:
        if self._answer:
            self._answer.cancel()
        for piece in self.pieces:
            piece.audio.cancel()
