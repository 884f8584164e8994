"""Follows each stored call as it changes: the listeners read it, and its actions are planned.

It works from the database alone. After a crash, unfinished work is done again with the same
idempotency keys, so nothing happens twice.
"""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.actions import notes, notify, planner, routing
from clinicline.daemon.care import patient_requests
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.listeners.pool import Findings, ListenerPool
from clinicline.daemon.listeners.transcript import Episode, Observation, episodes
from clinicline.daemon.memory.memory import Memory
from clinicline.daemon.memory.trends import flag_trends
from clinicline.daemon.outbound.orders import Orders
from clinicline.daemon.outbound.vendors import ring_vendor, vendor_events
from clinicline.daemon.records.types import action_key, call_time
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.call_index import claimed_name
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_CALLS_AT_ONCE = 32
_TRIES = 2
_REMEMBERED = 1000
_PRIVATE_PATIENTS = {"adolescent": "minor", "confidential": "confidential"}


@dataclass
class _PendingRead:
    call: Row
    changes: int
    episodes: list[Episode]
    waiting: dict[str, futures.Future[Findings]]
    found: Findings = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)


class FollowUp:
    def __init__(
        self,
        store: Store,
        orders: Callable[[], Orders],
        snapshot: Snapshot,
        listener_pool: ListenerPool,
        memory: Memory,
        tell_call: Callable[[str, list[ListenerEvent]], None],
    ) -> None:
        self._store = store
        self._orders = orders
        self._snapshot = snapshot
        self._listener_pool = listener_pool
        self._memory = memory
        self._tell_call = tell_call
        self._readings: dict[str, _PendingRead] = {}
        self._filed: dict[str, dict[str, Row]] = {}
        # A call is read afresh after each of its turns.
        self._asks_to_stop = functools.lru_cache(_REMEMBERED)(snapshot.script.care.asks_to_stop)

    def round(self) -> None:
        """It never waits for a listener."""
        for call_id in self._store.index.unread(2 * _CALLS_AT_ONCE):
            if call_id not in self._readings and len(self._readings) < _CALLS_AT_ONCE:
                with self._guarded(call_id):
                    self._begin(call_id)
        self._collect()

    @contextlib.contextmanager
    def _guarded(self, call_id: str) -> Iterator[None]:
        """One call that cannot be followed up must not stop the office, now or at each start."""
        try:
            yield
        except SQLAlchemyError:
            raise
        except Exception as error:  # noqa: BLE001
            log_fault(f"following up call {call_id}", error)
            self._readings.pop(call_id, None)
            self._ask_a_nurse_to_read(call_id)
            self._store.index.note_caution(call_id, None)
            self._store.index.mark_read(call_id, (self._store.index.entry(call_id) or {})["unread"])

    def _ask_a_nurse_to_read(self, call_id: str) -> None:
        task: Row = {"id": item_id(call_id, "unread"), "call_id": call_id, "kind": "task"}
        task |= {"reason": "listener_failed", "title": "Read this call: a listener could not"}
        self._store.queue.add(task | {"urgency": Urgency.today, "for_nurse": True})

    def settle(self, call_id: str) -> None:
        """Waits for every listener, each of which has its deadline."""
        self._begin(call_id)
        while reading := self._readings.get(call_id):
            futures.wait(reading.waiting.values(), 0.1, futures.FIRST_COMPLETED)
            self._collect()

    def _begin(self, call_id: str) -> None:
        entry = self._store.index.entry(call_id)
        call = self._store.call(call_id)
        if entry and call and call["direction"] == "out":
            # No patient speaks on it.
            self._store.index.mark_read(call_id, entry["unread"])
        elif entry and call:
            for action in planner.unsettled_writes(call):
                self._store.outbox.add(action)
            for action in routing.route_actions(call, self._snapshot):
                self._store.outbox.add(action)
            parts = episodes(call, self._orders().practice.patient)
            today = self._snapshot.settings.clinic.local_time().date()
            patient_requests.honour_opt_out(self._store, call, parts, self._asks_to_stop, today)
            waiting = {
                name: self._listener_pool.read(name, parts) for name in self._listener_pool.names
            }
            self._readings[call_id] = _PendingRead(call, entry["unread"], parts, waiting)

    def _collect(self) -> None:
        self._listener_pool.watch()
        for call_id, reading in list(self._readings.items()):
            with self._guarded(call_id):
                self._advance(reading)

    def _advance(self, reading: _PendingRead) -> None:
        for name, future in list(reading.waiting.items()):
            if future.cancelled():
                self._retry(reading, name)
            elif future.done():
                for episode, observation in future.result():
                    self._file(reading.call, name, episode, observation)
                reading.found += future.result()
                del reading.waiting[name]
        if not reading.waiting:
            self._conclude(reading)
            del self._readings[reading.call["id"]]

    def _retry(self, reading: _PendingRead, name: str) -> None:
        if reading.failures[name] + 1 < _TRIES:
            reading.waiting[name] = self._listener_pool.read(name, reading.episodes)
        else:
            self._ask_a_nurse_to_read(reading.call["id"])
            del reading.waiting[name]
        reading.failures[name] += 1

    @staticmethod
    def _item(call: Row, episode: Episode) -> Row:
        patient = episode.patient
        return {
            "call_id": call["id"],
            "caller": call["caller"],
            "for_nurse": True,
            "patient_id": patient.id if patient else None,
            "patient": patient.name if patient else claimed_name(call["state"]),
        }

    def _file(self, call: Row, listener: str, episode: Episode, heard: Observation) -> None:
        key = item_id(call["id"], episode.number, heard.signal, heard.subject)
        evidence = heard.evidence
        observation = {
            "id": key,
            "call_id": call["id"],
            "patient_id": episode.patient.id if episode.patient else None,
            "listener": listener,
            "signal": heard.signal,
            "value": heard.value,
            "priority": heard.priority.value,
            "amount": heard.amount,
            "time": call_time(call) + timedelta(seconds=evidence[0]["at"]),
            "evidence": evidence,
        }
        filed = self._filed.setdefault(call["id"], {})
        if filed.get(key) == observation:
            return
        self._store.index.observe(observation)
        if heard.flag:
            title = heard.spec.title + (f": {heard.value}" if heard.value else "")
            flag: Row = {"id": key, "kind": "flag", "reason": heard.signal, "title": title}
            flag |= {"urgency": Urgency[heard.flag], "evidence": evidence}
            plan = {"fields": {"plan": heard.spec.plan} if heard.spec.plan else {}}
            self._store.queue.add(self._item(call, episode) | flag | {"details": plan})
        filed[key] = observation
        event = ListenerEvent(
            f"{key}-{heard.priority}",
            heard.priority,
            heard.signal,
            heard.value,
            heard.spec.say,
            episode.number,
            is_flag=bool(heard.flag),
            is_urgent=heard.flag == "urgent" and heard.priority == "critical",
        )
        self._tell_call(call["id"], [event])

    def _ring_vendors(self, reading: _PendingRead) -> None:
        call = reading.call
        for episode, heard in reading.found:
            # Until the call ends, the caller may yet be verified or name the vendor.
            if (why_not := ring_vendor(self._orders(), call, episode, heard)) and call["outcome"]:
                task: Row = {"id": item_id(call["id"], episode.number, "vendor"), "kind": "task"}
                task |= {"reason": heard.signal, "title": heard.spec.title, "for_nurse": False}
                task |= {"urgency": Urgency.today, "evidence": heard.evidence}
                details = {"fields": {"next_step": f"Call the vendor. {why_not}"}}
                self._store.queue.add(self._item(call, episode) | task | {"details": details})

    def _caution(self, reading: _PendingRead) -> str | None:
        """Why caregivers must not be told of this call, or an empty string if they may be.

        None if that is not yet known, as when a listener failed that might have found a reason.
        """
        today = self._snapshot.settings.clinic.local_time().date()
        reasons = [heard.signal for _, heard in reading.found if heard.spec.unsafe]
        reasons += [notify.caution_for(episode.patient, today) for episode in reading.episodes]
        reasons += [_PRIVATE_PATIENTS.get(note["reason"], "") for note in reading.call["handoffs"]]
        # Triage may have acted on words that are in no transcript.
        fired = {reading.call["rule"], *(event.get("rule") for event in reading.call["events"])}
        fired |= {alert["rule"] for alert in reading.call["alerts"]}
        for spec in self._snapshot.listeners:
            signals = spec.source.signal.items()
            reasons += [name for name, s in signals if s.unsafe and fired.intersection(s.rules)]
        caution = ", ".join(dict.fromkeys(filter(None, reasons))).replace("_", " ")
        # An alert can outrun the record that has its words.
        noted = {event.get("id") for event in reading.call["events"]}
        is_behind = (
            not reading.call["outcome"] and {a["id"] for a in reading.call["alerts"]} - noted
        )
        if not caution and (is_behind or _TRIES in reading.failures.values()):
            return None
        return caution

    def _conclude(self, reading: _PendingRead) -> None:
        store = self._store
        call = reading.call
        snapshot = self._snapshot
        is_current = (store.index.entry(call["id"]) or {}).get("unread") == reading.changes
        caution = self._caution(reading)
        if caution or is_current:
            caution = store.index.note_caution(call["id"], caution)
        actions = store.outbox.of_call(call["id"])
        planned = list(planner.visit_notices(actions, caution, self._orders().practice, snapshot))
        planned += patient_requests.caregiver_notices(
            store, call, reading.episodes, caution, snapshot
        )
        found = [
            (part, [o for each, o in reading.found if each is part]) for part in reading.episodes
        ]
        is_over = call["outcome"] or any(event["type"] == "goodbye" for event in call["events"])
        if is_over:
            for episode, heard in found:
                if note := notes.draft(call, episode, heard):
                    key = action_key(call["id"], "note", str(episode.number))
                    planned.append(OutboxAction(key, call["id"], "note", note))
        for action in planned:
            if action.key not in (known["key"] for known in actions):
                store.outbox.add(action)
        self._ring_vendors(reading)
        if call["outcome"]:
            self._memory.note(call, found)
            for patient in (part.patient for part, heard in found if part.patient and heard):
                flag_trends(store, patient, snapshot.memory)
            self._filed.pop(call["id"], None)
        elif results := [
            *planner.results(call, actions, snapshot),
            *vendor_events(store.dials, call["id"], snapshot),
        ]:
            self._tell_call(call["id"], results)
        store.index.mark_read(call["id"], reading.changes)
