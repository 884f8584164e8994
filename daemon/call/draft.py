"""A turn in progress. It may begin on a partial, and is dropped if the caller goes on."""

from collections.abc import Callable

from clinicline.daemon.call.playout import PlayoutPiece
from clinicline.daemon.dialogue.turn import Job, JobFailed, Steps, Turn
from clinicline.daemon.runtime.ticket import Ticket

_SLOW_S = 1.5
_STILL_SLOW_S = 7


class DraftTurn:
    def __init__(self, turn: Turn, steps: Steps[None], ask: Callable[[Job], Ticket]) -> None:
        self.turn = turn
        self.is_final = self.is_ready = self.had_effects = False
        self.pieces: list[PlayoutPiece] = []
        self.job: Job | None = None
        self.ticket: Ticket | None = None
        self._steps = steps
        self._ask = ask
        self._excuse_at: float | None = None
        self._excuses = 0
        self._resume(lambda: next(steps))

    def _resume(self, step: Callable[[], Job]) -> None:
        self.ticket = None
        try:
            self.job = step()
        except StopIteration:
            self.job = None
            self.is_ready = True

    def advance(self) -> None:
        """Until it is final, it only reads."""
        while self.job and (self.is_final or not self.job.is_final):
            self.had_effects = self.had_effects or self.job.is_final
            ticket = self.ticket = self.ticket or self._ask(self.job)
            if ticket.failed:
                self._resume(lambda: self._steps.throw(JobFailed("", ticket.value or "")))  # noqa: B023
            elif ticket.done:
                self._resume(lambda: self._steps.send(ticket.value))  # noqa: B023
            else:
                return

    def excuse(self, now: float) -> str:
        """The phrase that is due, if any, while the caller waits for the practice."""
        if not self.job or self.job.name in ("advise", "passage"):
            return ""
        self._excuse_at = self._excuse_at or now + _SLOW_S
        if now < self._excuse_at:
            return ""
        self._excuse_at, self._excuses = now + _STILL_SLOW_S, self._excuses + 1
        return "one_moment" if self._excuses == 1 else "still_waiting"

    @property
    def sentences(self) -> list[str]:
        """Those that are settled, with any that a model is still adding to."""
        return [*self.turn.reply.sentences, *(self.ticket.parts if self.ticket else ())]

    @property
    def is_writing(self) -> bool:
        return bool(self.ticket and self.job and self.job.name in ("book", "cancel"))

    def drop(self) -> None:
        for ticket in filter(None, (self.ticket, *(piece.audio for piece in self.pieces))):
            ticket.cancel()
