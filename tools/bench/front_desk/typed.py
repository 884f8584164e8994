"""Plays calls by typing, in this process. They share the models, and each has its own database."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import TextCalls
from clinicline.daemon.call.text_session import TextSession, speaking_time_s
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import cloned, scratch_copy
from clinicline.daemon.store.store import Store
from clinicline.tools.bench.front_desk.caller import Caller, Event, Prompt
from clinicline.tools.bench.front_desk.cases import Call, Clinic
from clinicline.tools.bench.front_desk.grader import NO_RECORD, Played
from clinicline.tools.bench.front_desk.scratch import add_patients, live_visits


def _converse(session: TextSession, caller: Caller) -> None:
    events: list[Event] = []
    row = session.greet()
    while not row["outcome"]:
        events += row["events"]
        about = "triage" if row["asking"] == "triage" else row["state"]["asking_about"]
        line = caller.reply(Prompt(row["say"], row["asking"], about, events))
        if line is None:
            return
        session.wait(speaking_time_s(row["say"]))
        row = session.hear(line, speaking_time_s(line))


class TypedDesk:
    def __init__(self, folder: Path, clinic: Clinic) -> None:
        snapshot = load_snapshot(folder)
        self._clinic = clinic
        self._settings = snapshot.settings
        self._engine = scratch_copy(None)
        add_patients(self._engine, clinic)
        self._text_calls = TextCalls(snapshot)
        self._text_calls.warm_up()
        self._runner = JobRunner(self._engine, snapshot.script, snapshot.settings)
        self._runner.warm_up()

    def close(self) -> None:
        self._text_calls.listener_pool.close()

    @contextlib.contextmanager
    def session(self, now: datetime) -> Iterator[tuple[TextSession, Store]]:
        engine = cloned(self._engine)
        with contextlib.closing(Store(self._settings.state.dir, self._settings, engine)) as store:
            yield self._text_calls.call(self._runner.on(engine), now), store

    def play(self, call: Call) -> Played:
        caller = Caller(call, self._clinic)
        trouble = ""
        with self.session(call.now) as (session, store):
            try:
                _converse(session, caller)
                session.hang_up()
            except Exception as error:  # noqa: BLE001 - it fails this call, and the run goes on
                trouble = f"the call's code failed: {error!r}"
            record = store.call(session.state.call_id)
            after = live_visits(store.engine)
        before = set(self._clinic.visits)
        return Played(call, caller, record or NO_RECORD, after - before, before - after, trouble)
