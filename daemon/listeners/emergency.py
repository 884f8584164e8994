"""Records each emergency as an observation. Triage has already acted on it in the line process."""

from collections.abc import Iterator

from clinicline.daemon.listeners.transcript import Episode, Observation
from clinicline.daemon.settings.content.listeners import Signal

_EMERGENCY = Signal(title="Emergency")


class EmergencyListener:
    def read(self, episode: Episode) -> Iterator[Observation]:
        for said in episode.said:
            for event in said.events:
                if event["type"] == "emergency":
                    yield Observation(
                        "emergency", _EMERGENCY, [said], event["rule"], interrupts=True
                    )
