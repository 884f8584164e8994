"""Typed calls to the demo clinic, on a Monday morning."""

import copy
import dataclasses
from datetime import datetime

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import InProcessOffice
from clinicline.daemon.call.draft import DraftTurn
from clinicline.daemon.dialogue import manager
from clinicline.daemon.dialogue.turn import Heard, Turn
from clinicline.daemon.runtime.futures import completed_future
from clinicline.daemon.settings.routing import RouteSettings
from clinicline.daemon.store.database import open_database, scratch_copy
from clinicline.models.hypothesis import Hypothesis

MONDAY = datetime.fromisoformat("2027-03-01T09:00")
RUTH = ("Ruth Alvarez", "March 14th, 1948", "Yes")
JAMES = ("James Carter", "July 2nd, 1961", "Yes")


def with_settings(snapshot, sections):
    settings = snapshot.settings
    changed = {}
    for name, values in sections.items():
        section = getattr(settings, name)
        if name == "routes":
            changed[name] = {route: RouteSettings(**keys) for route, keys in values.items()}
        else:
            changed[name] = type(section)(**vars(section) | values)
    return dataclasses.replace(snapshot, settings=settings.model_copy(update=changed))


class Practice:
    """One database, which every call of a test shares."""

    def __init__(self, text_calls, knowledge, state=None, **sections):
        self.text_calls = copy.copy(text_calls)
        if state:
            sections["state"] = {"dir": state}
        snapshot = with_settings(text_calls.snapshot, sections)
        self.text_calls.snapshot = snapshot
        url = snapshot.settings.store.url.get_secret_value()
        engine = open_database(state, url) if state else scratch_copy(None)
        self.job_runner = JobRunner(engine, snapshot.script, snapshot.settings)
        self.office = InProcessOffice(
            self.job_runner, snapshot, text_calls.listener_pool, sends=True
        )
        self.store = self.office.store
        self.back_office = self.office.back_office
        self.job_runner.knowledge = knowledge

    def call(self, *lines, now=MONDAY):
        return Chat(self.text_calls.call(self.job_runner, now, sends=True)).say(*lines)

    def booked(self, when="Thursday at 10 am", who=RUTH):
        chat = self.call("I'd like to book a visit", *who, "My knee", when, "Yes")
        assert chat.event("booked")
        return chat

    @property
    def queue(self):
        return self.store.queue.open(clinical=True, limit=100)

    def visits(self, patient="ruth"):
        found = self.job_runner.practice.appointments(f"demo-{patient}", MONDAY)
        return [f"{visit.slot.start:%a %d %H:%M}" for visit in found]


def hears(practice, chat, *turns):
    """Each turn is spoken, and is its readings: equally likely, or with their probabilities."""
    text_calls = practice.text_calls
    state = chat.call.state

    def ask(job, _on_sentence):
        return completed_future(practice.back_office.do(job))

    for readings in turns:
        turn = Turn(state, text_calls.language, text_calls.snapshot.settings, MONDAY)
        if not isinstance(readings, dict):
            texts = (readings,) if isinstance(readings, str) else readings
            readings = {text: texts.count(text) / len(texts) for text in texts}
        heard = Heard(tuple(Hypothesis(*reading) for reading in readings.items()))
        draft = DraftTurn(turn, manager.hear(turn, heard), ask)
        draft.is_final = True
        draft.advance()
        state = turn.state
    vars(chat.call.state).update(vars(state))
    return " ".join(turn.reply.sentences), turn.state.identity.verified


class Chat:
    def __init__(self, call):
        self.call = call
        self.lines = [call.greet()]

    def say(self, *texts):
        for text in texts:
            assert not self.outcome, f"The call ended before {text!r}: {self.everything}"
            self.lines.append(self.call.hear(text))
        return self

    def __getattr__(self, name):
        return self.lines[-1]["say" if name == "reply" else name]

    @property
    def everything(self):
        return " ".join(line["say"] for line in self.lines)

    @property
    def questions(self):
        return [line["asking"] for line in self.lines[1:]]

    def event(self, kind):
        """The latest of that kind."""
        found = [event for line in self.lines for event in line["events"] if event["type"] == kind]
        return found[-1] if found else None

    @property
    def flags(self):
        events = (event for line in self.lines for event in line["events"])
        return [event["signal"] for event in events if event["type"] == "flag"]

    @property
    def transfer(self):
        return self.outcome, (self.event("handoff") or {}).get("reason")

    @property
    def notes(self):
        return [record for record in self.call.records if record.record == "handoff"]
