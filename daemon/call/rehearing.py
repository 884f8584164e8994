"""Hears a name again, once the birth date has said which few names it could be."""

from collections.abc import Sequence
from dataclasses import dataclass

from clinicline.daemon.dialogue.steering import steer_for_names
from clinicline.daemon.speech.stream import Lane, SpeechStream, Turn
from clinicline.daemon.ticket import Ticket

_WAITS_S = 0.6


@dataclass
class Rehearing:
    """Its ticket's value is the pass that was told the names, and then those that were not."""

    stream: SpeechStream
    turns: list[Turn]
    names: Sequence[str]
    began: float

    def __post_init__(self) -> None:
        self.ticket = Ticket()
        self.stream.hear_again(self.turns, steer_for_names(self.names))

    def tick(self, now: float) -> None:
        told = self.stream.readings(self.turns, lanes=[Lane.NAMED])
        if told or now - self.began >= _WAITS_S:
            untold = self.stream.readings(self.turns).values()
            self.ticket.done, self.ticket.value = True, (told.get(Lane.NAMED, ""), *untold)
