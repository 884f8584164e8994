"""The greeting's notices, which a caller who speaks over them is still owed."""

from collections.abc import Collection, Iterable

from clinicline.daemon.dialogue.turn import Reply


class Notices:
    def __init__(self, greeting: str = "", sentences: Iterable[str] = ()) -> None:
        self._greeting = greeting
        self._owed = list(sentences)

    def to_say_before(self, reply: Reply, played: Collection[str]) -> list[str]:
        """Those that have not been played to their end, unless the reply cannot wait."""
        if self._greeting in reply.sentences:
            self._owed = []
        self._owed = [text for text in self._owed if text not in played]
        is_for_a_clinician = reply.transfer and reply.transfer[0] != "staff"
        return [] if is_for_a_clinician else self._owed
