"""Weeks of care calls in virtual time: the real scheduler, dialogue, listeners and trends."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Literal

import click
from sqlalchemy import insert

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import InProcessOffice, TextCalls
from clinicline.daemon.care import pickup_stats
from clinicline.daemon.care.enrolment import Form
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.gate.simulated_caller import (
    AssistantPrompt,
    Habits,
    OwnAnswer,
    SimulatedCaller,
)
from clinicline.daemon.records.types import CallRecord
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.daemon.store.tables import MEDICATIONS, PATIENTS

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
_BORN = date(1944, 6, 9)
_DRUGS = ("lisinopril", "metformin", "atorvastatin", "amlodipine", "levothyroxine", "omeprazole")
_COMPLAINTS = {
    "dizzy": "dizziness",
    "swelling": "swelling",
    "tired": "tired",
    "knee": "knee",
    "nausea": "nausea",
}
Decline = Literal["falls", "doses", "symptom", "mood"]
# The trend rule that should flag each decline.
_RULES: dict[Decline, str] = {
    "falls": "repeated_falls",
    "doses": "missed_doses_rising",
    "symptom": "lasting_symptom",
    "mood": "lasting_low_mood",
}
_MAX_TURNS = 40


@dataclass
class SimulatedPatient:
    """A stable one still has a passing complaint, a missed dose, a low week or a single fall."""

    chance: Random
    wordings: dict[str, list[str]]
    decline: Decline | None
    begins: int  # on this check-in, from 0
    complaint: str
    at_home: str
    check_ins: int = 0
    has_fallen: bool = False
    truth: dict[str, str] = field(default_factory=dict)

    def picks_up(self, moment: datetime) -> bool:
        is_at_home = pickup_stats.part_of_day(moment) == self.at_home
        return self.chance.random() < (0.95 if is_at_home else 0.55)

    def _pick(self, weights: dict[str, float]) -> str:
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def begin_a_week(self) -> None:
        since = self.check_ins - self.begins
        decline = self.decline if since >= 0 else None
        truth = self.truth
        if decline == "falls" and since in (0, 3):
            truth["falls"] = "yes"
        else:
            first = 0 if self.has_fallen or self.decline == "falls" else 0.02
            old = 0.15 if self.has_fallen else 0
            truth["falls"] = self._pick({"no": 0.9, "nearly": 0.05, "yes": first, "old": old})
        if truth["falls"] == "yes":
            self.has_fallen = True
        if decline == "symptom":
            truth["feeling"] = self.complaint
        else:
            truth["feeling"] = self._pick({"well": 0.75, "passing": 0.25})
        if decline == "doses":
            truth["missed"] = str(min(4, since + 1))
        else:
            truth["missed"] = self._pick({"0": 0.85, "1": 0.12, "2": 0.03})
        if decline == "mood":
            truth["mood"] = "low"
        else:
            truth["mood"] = self._pick({"good": 0.7, "fair": 0.25, "low": 0.05})

    def on_the_phone(self, drug: str) -> SimulatedCaller:
        """Tells this week's truth, and plainly if asked twice. Only `drug` is ever missed."""
        truth = self.truth
        words = self.wordings
        missed = int(truth["missed"])
        answers = [
            OwnAnswer("is_patient", ["Yes."]),
            OwnAnswer("birth_date", [f"{_BORN:%B %d, %Y}"]),
            OwnAnswer("feeling", words[f"feeling_{truth['feeling']}"]),
            OwnAnswer(
                "medications",
                words[f"missed_{missed}"],
                again=["Yes." if missed else "No."],
                if_mentioned=drug,
            ),
            OwnAnswer("medications", words["missed_0"], again=["No."]),
            OwnAnswer("medications_more", words[f"days_{max(1, missed)}"]),
            OwnAnswer("dose", ["One tablet, once a day."]),
            OwnAnswer(
                "falls",
                words[f"falls_{truth['falls']}"],
                again=["Yes." if truth["falls"] == "yes" else "No."],
            ),
            OwnAnswer("falls_more", words["fall_story"]),
            OwnAnswer("mood", words[f"mood_{truth['mood']}"], again=[truth["mood"]]),
            OwnAnswer("promises", ["Fine."]),
            OwnAnswer("needs", words["needs_none"]),
        ]
        if truth["feeling"] == self.complaint:
            complaint = _COMPLAINTS[self.complaint]
            answers.append(
                OwnAnswer("topic", words["still_yes"], again=["Yes."], if_mentioned=complaint)
            )
        answers.append(OwnAnswer("topic", words["still_no"], again=["No."]))
        return SimulatedCaller(habits=Habits(answers, otherwise="No."), chance=self.chance)


class Simulation:
    def __init__(self, cases: str, patients: int, declining: int, seed: int) -> None:
        snapshot = load_snapshot(None, demo=True)
        usual = snapshot.settings
        chance = Random(seed)
        outbound = usual.outbound.model_copy(update={"dial_as": "sip:{number}@127.0.0.1"})
        changes = {
            "care": type(usual.care)(),
            "outbound": outbound,
            "clinic": ClinicSettings(name="Maple Street Clinic", timezone="UTC"),
        }
        self._text_calls = TextCalls(load_snapshot(None, settings=usual.model_copy(update=changes)))
        snapshot = self._text_calls.snapshot
        self._job_runner = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings)
        self.office = InProcessOffice(
            self._job_runner, snapshot, self._text_calls.listener_pool, sends=False
        ).back_office
        wordings = json.loads(
            Path(__file__).with_name("cases").joinpath(f"care_{cases}.json").read_text()
        )
        self.people: dict[str, SimulatedPatient] = {}
        self.results: Counter[str] = Counter()
        self.asked: Counter[bool] = Counter()
        self.answered: dict[bool, list[bool]] = {False: [], True: []}
        for number in range(patients):
            key = f"p{number}"
            self.people[key] = SimulatedPatient(
                begins=chance.randint(2, 5),
                complaint=chance.choice([*_COMPLAINTS]),
                at_home=chance.choice([*pickup_stats.PARTS_OF_DAY]),
                chance=Random(chance.random()),
                wordings=wordings,
                decline=[*_RULES][number % len(_RULES)] if number < declining else None,
            )
            self._enrol(key, f"202-555-01{number % 100:02}", chance.sample(_DRUGS, 2))

    def _enrol(self, key: str, number: str, drugs: list[str]) -> None:
        enroller = self.office.enroller
        long_ago = date(2025, 1, 1)
        with self._job_runner.engine.begin() as connection:
            names = {"given_name": "Pat", "family_name": key.title()}
            connection.execute(insert(PATIENTS).values(id=key, birth_date=_BORN, **names))
            doses = (
                {"patient_id": key, "name": d, "directions": "one tablet, once a day"}
                for d in drugs
            )
            connection.execute(insert(MEDICATIONS), list(doses))
        form = Form(
            patient=key,
            number=number,
            voice_consent=long_ago,
            care_consent=long_ago,
            practitioner="Miller",
        )
        patient = enroller.patient(key)
        with self._job_runner.engine.begin() as connection:
            enroller.save(connection, patient, form, "simulation", in_person=True)

    def _ring(self, order: CareOrder, now: datetime) -> None:
        person = self.people[order.patient.id]
        picks_up = person.picks_up(now)
        self.answered[now > MONDAY + timedelta(weeks=6)].append(picks_up)
        if not picks_up:
            nothing = {"events": [], "transcript": [], "config_digest": "", "caller": order.number}
            ended = {
                "started_at": now,
                "ended_at": now,
                "outcome": "no_answer",
                "direction": "care",
            }
            self.office.store.save(
                CallRecord.model_validate({"id": order.call_id, "revision": 1} | nothing | ended)
            )
            return
        person.begin_a_week()
        drug = order.patient.medications[0].name
        caller = person.on_the_phone(drug)
        call = self._text_calls.call(self._job_runner, now).place(order)
        line = call.greet()
        before = None
        for _ in range(_MAX_TURNS):
            if line["outcome"]:
                break
            agenda = call.state.placed and call.state.placed.agenda
            asked = (line["asking"], agenda[0] if agenda else None)
            self.asked[asked == before] += 1
            if asked != before and line["asking"] != "triage":
                # Only a question that comes twice running gets the plain answer.
                caller = person.on_the_phone(drug)
                before = asked
            # The question as first put, which names its drug or topic.
            question = agenda[0].text if agenda else ""
            if not (answer := caller.reply(AssistantPrompt(question, line["asking"]))):
                break
            line = call.hear(answer.text)
        call.hang_up()
        person.check_ins += 1
        self.results[str(call.outcome)] += 1

    def run(self, weeks: int) -> None:
        now = MONDAY
        while now < MONDAY + timedelta(weeks=weeks):
            order = self.office.care_scheduler.claim_next(now)
            if order:
                self._ring(order, now)
                self.office.care_scheduler.settle(now)
            is_busy = order or self.office.store.care.due(now)
            now += timedelta(minutes=4 if is_busy else 30)

    def flagged(self, key: str) -> list[str]:
        return [flag["reason"] for flag in self.office.store.queue.trends(key)]


@click.command()
@click.option("--cases", type=click.Choice(["scoring", "development"]), default="scoring")
@click.option("--patients", default=50)
@click.option("--declining", default=20)
@click.option("--weeks", default=12)
@click.option("--seed", default=1)
def main(cases: str, patients: int, declining: int, weeks: int, seed: int) -> None:
    """A decline counts as found only if its own trend is flagged."""
    clinic = Simulation(cases, patients, declining, seed)
    clinic.run(weeks)
    found = Counter[Decline]()
    stable = 0
    repeats = 0
    for key, person in clinic.people.items():
        flags = clinic.flagged(key)
        expected = {_RULES[person.decline]} if person.decline else set()
        if person.decline and _RULES[person.decline] in flags:
            found[person.decline] += 1
        if flags and not person.decline:
            stable += 1
        repeats += len(flags) - len(set(flags))
        if set(flags) != expected:
            click.echo(f"  {key}, planted {person.decline or 'nothing'}: {flags}")
    click.echo(f"Declines flagged: {found.total()} of {declining} {dict(found)}")
    click.echo(
        f"Stable patients flagged: {stable} of {patients - declining}. Flagged twice: {repeats}"
    )
    click.echo(
        f"Answered: {dict(clinic.results)}. "
        f"Asked again: {clinic.asked[True]} of {clinic.asked.total()}"
    )
    early, late = (f"{sum(each)} of {len(each)}" for each in clinic.answered.values())
    click.echo(f"Picked up: {early} in the first six weeks, and {late} after")


if __name__ == "__main__":
    main()
