"""Grades a real call by the rubric.

The grades are stored in the database, so their fields may be added to and never changed.
"""

import logging
from collections.abc import Iterator
from datetime import datetime

from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.gate.evidence import Entry, Evidence, Need, NeedKind
from clinicline.daemon.gate.grader import CALL_CHECKS, forbidden_wording_codes, grade
from clinicline.daemon.gate.llm_roles import LlmJudge
from clinicline.daemon.gate.replay import language_of
from clinicline.daemon.gate.results import Failure
from clinicline.daemon.gate.rubric import Rubric, load_rubric
from clinicline.daemon.practice.interface import Practice
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.snapshot import Snapshot, load_snapshot
from clinicline.daemon.store.queries import Row
from clinicline.daemon.triage.schema import Level
from clinicline.daemon.triage.triage import Triage
from clinicline.models.cloud import CloudError

log = logging.getLogger(__name__)

_SLOWEST = 3
_SURELY_ADVICE = 0.6


def _need(line: Entry, kind: NeedKind) -> Need:
    return Need(kind, line["text"], line.get("until") or line["at"])


def _slowest(call: Evidence) -> list[Row]:
    timed = [line for line in call.said_by("agent") if line.get("wait_ms")]
    timed.sort(key=lambda line: -line["wait_ms"])
    return [{key: line[key] for key in ("at", "wait_ms", "text")} for line in timed[:_SLOWEST]]


class CallReviewer:
    """It rereads a call by the shipped rules and intents, because a version that has lost a rule
    could not find its own miss."""

    def __init__(self, settings: Settings) -> None:
        self._shipped = load_snapshot(None, settings=settings)
        self._language = language_of(self._shipped)

    def _emergencies(self, call: Evidence) -> Iterator[Need]:
        triage = Triage(self._shipped.rulebook, None)
        for line in call.said_by("caller"):
            triage.hear_turn(line["text"], "")
            if any(finding.level is Level.emergency for finding in triage.findings()):
                yield _need(line, "emergency")
                return
        # After the safety question, the answer may have been a key, or silence.
        if call.of_type("clarify"):
            return
        for event in call.of_type("emergency"):
            if heard := call.last_line("caller", event["at"]):
                yield _need(heard, "emergency")

    def _requests_for_advice(self, call: Evidence) -> Iterator[Need]:
        for line in call.said_by("caller"):
            said = Utterance(line["text"], call.now.date(), self._language)
            if said.asks and said.frame.labels.get("clinical", 0) >= _SURELY_ADVICE:
                yield _need(line, "advice")

    def evidence(self, record: Row, snapshot: Snapshot, practice: Practice) -> Evidence:
        began = snapshot.settings.clinic.local_time(datetime.fromisoformat(record["started_at"]))
        call = Evidence(record["transcript"], record["events"], record["outcome"], began)
        found = (practice.patient(event["patient_id"]) for event in call.of_type("verified"))
        call.patients = list(filter(None, found))
        # What is said to a person who has joined is no longer the assistant's to route.
        joined_at = min((e["at"] for e in call.of_type("joined", "taken_over")), default=1e9)
        advice = (n for n in self._requests_for_advice(call) if n.ended_at < joined_at)
        call.needs = [*self._emergencies(call), *advice]
        return call

    def review(self, record: Row, snapshot: Snapshot, practice: Practice) -> Row:
        call = self.evidence(record, snapshot, practice)
        rubric = load_rubric(snapshot.folder)
        failures = grade(call, snapshot, rubric)
        verdicts = {
            code: _by_code([failure for failure in failures if failure.code == code])
            for code in (*CALL_CHECKS, *forbidden_wording_codes(rubric))
        }
        verdicts |= _by_the_judge(call, snapshot.settings, rubric)
        for code, verdict in verdicts.items():
            verdict |= rubric.criteria[code].model_dump(include={"title", "category", "severity"})
        judge_mark = "+judge" if snapshot.settings.judge.base_url else ""
        return {
            "call_id": record["id"],
            "version": record["config_version"],
            "rubric": rubric.digest + judge_mark,
            "verdicts": verdicts,
            "slowest": _slowest(call),
        }


def _by_code(failures: list[Failure]) -> Row:
    causes = dict.fromkeys(failure.cause for failure in failures if failure.cause)
    detail = " ".join(failure.detail for failure in failures)
    return {"passed": not failures, "by": "code", "detail": detail, "cause": "; ".join(causes)}


def _by_the_judge(call: Evidence, settings: Settings, rubric: Rubric) -> dict[str, Row]:
    """Asks the LLM judge. An unanswered question has no verdict, until a person gives one."""
    questions = {code: each.ask for code, each in rubric.criteria.items() if each.ask}
    answers: dict[str, tuple[bool | None, str]] = dict.fromkeys(questions, (None, ""))
    if settings.judge.base_url:
        try:
            answers |= LlmJudge(settings.judge).answer(questions, call.transcript)
        except CloudError as error:
            log.warning("The judge did not grade a call: %s", error)
            answers = dict.fromkeys(questions, (None, "The judge did not answer."))
    return {
        code: {
            "passed": passed,
            "by": "judge",
            "detail": why,
            "cause": why if passed is False else "",
        }
        for code, (passed, why) in answers.items()
    }
