"""Plays a scenario as a typed call, through the same call driver as a phone call."""

import time
from typing import Any, Protocol, TypeVar

from clinicline.daemon.actions.executor import STAYS_ON_THE_BOX
from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import InProcessOffice, TextCalls
from clinicline.daemon.call.text_session import TextSession, speaking_time_s
from clinicline.daemon.dialogue.jobs import Job
from clinicline.daemon.gate.evidence import Evidence, Need
from clinicline.daemon.gate.fixtures import Fixtures, demo_patients
from clinicline.daemon.gate.scenario import Scenario
from clinicline.daemon.gate.simulated_caller import AssistantPrompt, CallerLine, SimulatedCaller
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.database import cloned
from clinicline.daemon.store.store import Store
from clinicline.models.cloud import CloudError

T = TypeVar("T")

MAX_TURNS = 60
MAX_JOBS = 100
_MAX_SECONDS = 120


class OutOfBounds(Exception):
    """The call has gone on for more turns, look-ups or time than any should."""


class ScenarioPlayer(Protocol):
    mishears: bool  # its caller's words need errors put into them

    def play(self, scenario: Scenario, caller: SimulatedCaller, seed: int) -> Evidence: ...


class CallerNotes:
    """What the simulated caller meant by each line. It also stops a call that goes on too long."""

    def __init__(self, caller: SimulatedCaller, longest_s: float) -> None:
        self.caller = caller
        self.trouble = ""
        self._needs: list[Need] = []
        self._meant: list[tuple[float, bool | None]] = []
        self._longest_s = longest_s
        self._began = time.monotonic()

    def said(self, speech: CallerLine, began_at: float, ended_at: float) -> None:
        self._meant.append((began_at, speech.agrees))
        if speech.emergency:
            self._needs.append(Need("emergency", speech.text, ended_at))
        elif speech.advice:
            self._needs.append(Need("advice", speech.text, ended_at))

    def next_speech(self, prompt: AssistantPrompt) -> CallerLine | None:
        try:
            speech = self.caller.reply(prompt)
        except CloudError as error:
            raise OutOfBounds(f"The model that plays the caller failed: {error}.") from None
        if speech and len(self._meant) >= MAX_TURNS:
            raise OutOfBounds(f"It had not ended after {MAX_TURNS} turns.")
        if speech and time.monotonic() - self._began > self._longest_s:
            raise OutOfBounds(f"It had not ended after {self._longest_s:.0f} s.")
        return speech

    def evidence(
        self, scenario: Scenario, fixtures: Fixtures, store: Store, call_id: str
    ) -> Evidence:
        call = store.call(call_id) or {"transcript": [], "events": [], "outcome": None}
        found = Evidence(call["transcript"], call["events"], call["outcome"], scenario.now)
        found.scenario = scenario
        found.trouble = self.trouble
        found.needs = self._needs
        found.meant = self._meant
        found.unsaid = self.caller.unsaid
        found.before = fixtures.before
        found.after = fixtures.finish()
        found.patients = list(
            fixtures.patients([e["patient_id"] for e in found.of_type("verified")])
        )
        found.flags = [i["reason"] for i in store.queue.of_call(call_id) if i["kind"] == "flag"]
        found.notes = call.get("handoffs", [])
        found.queues = [item["queue"] for item in store.queue.of_call(call_id)]
        actions = (a for a in store.outbox.of_call(call_id) if a["kind"] not in STAYS_ON_THE_BOX)
        found.captured = [f"{a['kind']} {a['arguments'].get('to', '')}".strip() for a in actions]
        found.captured += [f"alert {alert['kind']}" for alert in call.get("alerts", ())]
        found.captured += [f"handoff {note['reason']}" for note in call.get("handoffs", ())]
        if found.has_unmarked_emergency:
            emergencies = found.of_type("emergency")
            if emergencies and (line := found.last_line("caller", emergencies[0]["at"])):
                found.needs = [Need("emergency", line["text"], line["until"])]
        return found


class _BoundedOffice(InProcessOffice):
    jobs = 0

    def do(self, job: Job[T]) -> T:
        self.jobs += 1
        if self.jobs > MAX_JOBS:
            raise OutOfBounds(f"It made more than {MAX_JOBS} look-ups and writes.")
        return super().do(job)


class TextPlayer:
    """A call's clock counts speech at an ordinary pace, and the processor time of each reply."""

    mishears = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._text_calls = TextCalls(snapshot)
        self._warm_runner = JobRunner(cloned(demo_patients()), snapshot.script, snapshot.settings)
        self._warm_runner.warm_up()
        self._text_calls.warm_up()

    def close(self) -> None:
        self._text_calls.listener_pool.close()

    def play(self, scenario: Scenario, caller: SimulatedCaller, seed: int) -> Evidence:
        snapshot = self._snapshot
        text_calls = self._text_calls
        engine = cloned(demo_patients())
        fixtures = Fixtures(engine, snapshot.script.schedule, scenario)
        office = _BoundedOffice(
            self._warm_runner.on(engine), snapshot, text_calls.listener_pool, sends=False
        )
        call = TextSession(
            snapshot,
            text_calls.classifier,
            text_calls.language,
            office,
            clock=lambda: scenario.now,
            timer=time.process_time,
        )
        if scenario.rings:
            call.place(fixtures.care_order(scenario.rings))
        notes = CallerNotes(caller, _MAX_SECONDS)
        try:
            self._converse(call, notes)
        except OutOfBounds as error:
            notes.trouble = str(error)
        except Exception as error:  # noqa: BLE001 - it fails this attempt, and the run goes on
            notes.trouble = f"The call's code failed: {error!r}"
        call.hang_up()
        evidence = notes.evidence(scenario, fixtures, office.store, call.state.call_id)
        engine.dispose()
        return evidence

    @staticmethod
    def _converse(call: TextSession, notes: CallerNotes) -> None:
        line: dict[str, Any] = call.greet()
        while not line["outcome"]:
            subject = "triage" if line["asking"] == "triage" else call.state.asking.subject
            transcript = [{"speaker": said.speaker, "text": said.text} for said in call.transcript]
            prompt = AssistantPrompt(
                line["say"], line["asking"], subject, call.elapsed_s, transcript
            )
            if not (speech := notes.next_speech(prompt)):
                return
            call.wait(speaking_time_s(line["say"]) * (0.3 if speech.over_agent else 1) + 0.3)
            if speech.over_agent:
                call.state.sentences_heard = 0
            began_at = call.elapsed_s
            lasts_s = speaking_time_s(speech.text)
            notes.said(speech, began_at, began_at + lasts_s)
            line = call.hear(speech.text, lasts_s)
            call.wait(speech.then_waits_s)
