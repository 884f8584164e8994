"""Sets up typed calls."""

from datetime import datetime

from sqlalchemy import Engine

from clinicline.daemon.call.typed_call import TypedCall
from clinicline.daemon.dialogue.understanding import Understanding
from clinicline.daemon.practice.clerk import Clerk
from clinicline.daemon.snapshot import Snapshot
from clinicline.daemon.triage.classifier import Classifier
from clinicline.models.embedding import Embedder


class Typist:
    def __init__(self, snapshot: Snapshot) -> None:
        embedder = Embedder(snapshot.settings.library.embedder())
        self.snapshot = snapshot
        self.classifier = Classifier(snapshot.weights, embedder)
        self.language = Understanding(snapshot.script, embedder, snapshot.rulebook.reader)

    def call(self, practice: Engine | Clerk, now: datetime | None) -> TypedCall:
        snapshot, clinic = self.snapshot, self.snapshot.settings.clinic
        if not isinstance(practice, Clerk):
            practice = Clerk(practice, snapshot.script, snapshot.settings)
        return TypedCall(
            snapshot, self.classifier, self.language, practice.do, lambda: clinic.local_time(now)
        )
