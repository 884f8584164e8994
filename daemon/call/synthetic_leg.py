"""A leg with no phone behind it, for drills and typed calls."""

from collections.abc import Mapping

from clinicline.daemon.telephony.leg import Key, LegSignal
from clinicline.dsp.audio import Pcm, silence


class SyntheticLeg:
    """It delivers whatever is put in `audio` and `signals`, and discards what it is sent."""

    number = ""

    def __init__(self, *signals: LegSignal) -> None:
        self.headers: dict[str, str] = {}
        self.signals: list[LegSignal | Key] = list(signals)
        self.audio = silence(0)

    def events(self) -> list[LegSignal | Key]:
        events = self.signals
        self.signals = []
        return events

    def read(self) -> Pcm:
        audio = self.audio
        self.audio = silence(0)
        return audio

    def answer(self) -> None:
        self.signals.append(LegSignal.ANSWERED)

    def hang_up(self, *, failed: bool = False) -> None:
        self.signals.append(LegSignal.CLOSED)

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        self.signals.append(LegSignal.REFER_REFUSED)

    def write(self, pcm: Pcm) -> None:
        pass

    def flush(self) -> None:
        pass

    def press(self, key: str) -> None:
        pass

    def refuse(self) -> None:
        pass
