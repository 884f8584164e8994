"""The check-in listener, which records a check-in's answers, the reassuring ones too."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from clinicline.daemon.listeners.transcript import Episode, Line, Observation, Said
from clinicline.daemon.settings.content.listeners import Signal

CHECK_IN = "check_in"
ADHERENCE = "adherence"
MOOD = "mood"
DENIED = "denied"
UNFINISHED = "not finished"
MOODS = ("good", "fair", "low")
MEASURES = {
    CHECK_IN: Signal(title="Check-in"),
    ADHERENCE: Signal(title="Doses"),
    MOOD: Signal(title="Mood"),
    DENIED: Signal(title="Denied"),
}


def adherence(drug: str, days: int | None) -> str:
    return f"{drug}: none missed" if days == 0 else f"{drug}: missed on {days or 'some'} of 7 days"


def answers_in(episode: Episode) -> list[tuple[Line, list[Said]]]:
    """Each question's answer, with whatever it led them to add."""
    found: list[tuple[Line, list[Said]]] = []
    for said in episode.said:
        for event in (event for event in said.events if event["type"] == CHECK_IN):
            if event["is_more"] and found:
                first, words = found.pop()
                later = {key: event[key] for key in ("days", "signal") if event.get(key)}
                found.append((first | later, [*words, said]))
            else:
                found.append((event, [said]))
    return found


class CheckInListener:
    def __init__(self, signals_of_others: Collection[str]) -> None:
        self._others = signals_of_others

    def read(self, episode: Episode) -> Iterator[Observation]:
        answers = answers_in(episode)
        own: dict[tuple[str, str], list[Said]] = defaultdict(list)
        if answers:
            how_far = "" if episode.has("check_in_finished") else UNFINISHED
            yield Observation(CHECK_IN, MEASURES[CHECK_IN], answers[0][1], how_far)
        for event, words in answers:
            kind = event["kind"]
            answer = event["answer"]
            subject = event["subject"]
            if kind == "medications" and answer in ("yes", "no"):
                days = event["days"]
                value = adherence(subject, days)
                amount = 1 if days is None else days
                yield Observation(
                    ADHERENCE, MEASURES[ADHERENCE], words, value, subject, amount=amount
                )
            elif kind == "scale" and answer in MOODS and event["asks_for"] == "low_mood":
                yield Observation(MOOD, MEASURES[MOOD], words, answer, amount=MOODS.index(answer))
            elif kind == "yes_no" and answer == "no" and (signal := event["asks_for"]):
                yield Observation(DENIED, MEASURES[DENIED], words, signal, signal)
            if event["signal"] and event["signal"] not in self._others:
                own[event["signal"], event["about"]] += words
        for (signal, about), words in own.items():
            yield Observation(signal, Signal(title=about, flag="routine"), words)
