"""Which listeners there are, and how each is built."""

import functools
from collections.abc import Callable

from clinicline.daemon.dialogue.nlu.formulary import shared_formulary
from clinicline.daemon.listeners.check_in import CheckInListener
from clinicline.daemon.listeners.classifier import SignalClassifier
from clinicline.daemon.listeners.emergency import EmergencyListener
from clinicline.daemon.listeners.medication import MedicationListener
from clinicline.daemon.listeners.phrases import PhraseListener
from clinicline.daemon.listeners.symptom import SymptomListener
from clinicline.daemon.listeners.transcript import Listener
from clinicline.daemon.settings.content.listeners import ListenerSpec
from clinicline.daemon.settings.snapshot import Snapshot


def listener_factories(snapshot: Snapshot) -> dict[str, Callable[[], Listener]]:
    settings = snapshot.settings
    script = snapshot.script
    signs = snapshot.rulebook.reader
    signal_classifier = SignalClassifier(
        snapshot.listeners, settings.library.encoder(), settings.library.fits
    )
    formulary = shared_formulary(script, signs)

    def build(spec: ListenerSpec) -> Listener:
        phrases = PhraseListener(spec, signs, signal_classifier.scorer(spec))
        return MedicationListener(phrases, formulary) if spec.name == "medication" else phrases

    return {
        "emergency": EmergencyListener,
        "symptom": lambda: SymptomListener(script.symptoms, formulary, snapshot.memory, signs),
        "check_in": lambda: CheckInListener(
            {name for spec in snapshot.listeners for name in spec.source.signal}
        ),
        **{spec.name: functools.partial(build, spec) for spec in snapshot.listeners},
    }
