"""Sets up typed calls, as in `clinicline chat` and the gate, with an office in this process."""

from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Engine

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.call.text_session import TextSession
from clinicline.daemon.dialogue.jobs import Job
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.listeners.pool import ListenerPool
from clinicline.daemon.listeners.registry import listener_factories
from clinicline.daemon.memory.memory import Memory
from clinicline.daemon.records.types import Record
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.outbox import PENDING
from clinicline.daemon.store.store import Store
from clinicline.daemon.triage.classifier import Classifier
from clinicline.models.embedding import shared_embedder

T = TypeVar("T")


class InProcessOffice:
    """The office of one typed call. Unless it `sends`, nothing leaves the machine."""

    def __init__(
        self, job_runner: JobRunner, snapshot: Snapshot, listener_pool: ListenerPool, *, sends: bool
    ) -> None:
        self._listener_events: list[ListenerEvent] = []
        self._shown: set[str] = set()
        self._sends = sends
        self.store = Store(snapshot.settings.state.dir, snapshot.settings, job_runner.engine)
        self.back_office = BackOffice(
            self.store, job_runner, snapshot, listener_pool, self._on_listener_events
        )

    def _on_listener_events(self, _call_id: str, events: list[ListenerEvent]) -> None:
        self._listener_events += events

    def do(self, job: Job[T]) -> T:
        return self.back_office.do(job)

    def _events(self, call_id: str) -> dict[str, dict[str, Any]]:
        flags = {item["id"]: item for item in self.store.queue.of_call(call_id)}
        events = {}
        for heard in self.store.index.observations(call_id):
            event = {"type": "flag" if heard["id"] in flags else "observation"}
            event |= {key: heard[key] for key in ("signal", "value", "priority")}
            events[heard["id"]] = event | {"evidence": [line["text"] for line in heard["evidence"]]}
        for action in self.store.outbox.of_call(call_id):
            if action["state"] != PENDING:
                event = {"type": "action", "action": action["kind"]}
                events[action["key"]] = event | {key: action[key] for key in ("key", "state")}
        return events

    def settle(self, records: list[Record]) -> tuple[list[ListenerEvent], list[dict[str, Any]]]:
        for record in records:
            self.store.save(record)
        call_id = records[-1].id
        self.back_office.settle(call_id, sends=self._sends)
        listener_events = self._listener_events
        self._listener_events = []
        fresh = {
            key: event for key, event in self._events(call_id).items() if key not in self._shown
        }
        self._shown |= fresh.keys()
        return listener_events, list(fresh.values())


class TextCalls:
    def __init__(self, snapshot: Snapshot) -> None:
        embedder = shared_embedder(snapshot.settings.library.embedder())
        self.snapshot = snapshot
        self.listener_pool = ListenerPool(listener_factories(snapshot))
        self.classifier = Classifier(snapshot.own_examples)
        self.language = Understanding(snapshot.script, embedder, snapshot.rulebook)

    def warm_up(self) -> None:
        if self.snapshot.settings.flows.converses:
            self.language.warm_up()

    def call(
        self,
        practice: Engine | JobRunner,
        now: datetime | None,
        *,
        sends: bool = False,
        past: Store | None = None,
    ) -> TextSession:
        """`past` is read for the patient's memory, where the call itself is kept elsewhere."""
        snapshot = self.snapshot
        clinic = self.snapshot.settings.clinic
        if not isinstance(practice, JobRunner):
            practice = JobRunner(practice, snapshot.script, snapshot.settings)
        office = InProcessOffice(practice, snapshot, self.listener_pool, sends=sends)
        if past:
            office.back_office.history_source = Memory(past, snapshot)
        return TextSession(
            snapshot, self.classifier, self.language, office, lambda: clinic.local_time(now)
        )
