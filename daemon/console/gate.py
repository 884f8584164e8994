"""The gate's pages: versions, runs with their transcripts, and the grades of real calls."""

import itertools
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from clinicline.daemon.console import views
from clinicline.daemon.console.access import LoggedIn, Visitor
from clinicline.daemon.console.rendering import render
from clinicline.daemon.gate.drafts import DraftFixes
from clinicline.daemon.gate.quality import agreement, quality
from clinicline.daemon.gate.replay import NothingSaid, as_scenario
from clinicline.daemon.gate.results import GateRun, GateRuns
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.store.grades import Grades

router = APIRouter()
_SHOWN = 15


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    passed: bool
    note: Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")] = ""


def _require_gate_role(visitor: Visitor) -> None:
    visitor.require_role("nurse", "admin")


def _overview(visitor: Visitor) -> dict[str, Any]:
    _require_gate_role(visitor)
    state = visitor.site.settings.state.dir
    grades = Grades(visitor.store.engine)
    versions = Versions(state)
    return {
        "live": visitor.back_office.snapshot.version,
        "history": versions.entries[::-1][:_SHOWN],
        "runs": list(itertools.islice(GateRuns(state).latest_first(), _SHOWN)),
        "quality": quality(grades, versions),
        "agreement": agreement(grades),
        "drafts": [draft for draft in DraftFixes(state).all() if draft.state == "waiting"],
    }


def _run(visitor: Visitor, run_id: str) -> GateRun:
    _require_gate_role(visitor)
    if not (run := GateRuns(visitor.site.settings.state.dir).get(run_id)):
        raise HTTPException(404, "No run has that id. Old runs are deleted.")
    return run


@router.get("/gate")
def overview_page(visitor: LoggedIn) -> Response:
    return render("gate.html", visitor, **_overview(visitor))


@router.get("/api/gate")
def overview(visitor: LoggedIn) -> Any:
    found = _overview(visitor)
    runs = [run.model_dump(exclude={"scenarios"}) for run in found["runs"]]
    return found | {"runs": runs, "quality": asdict(found["quality"])}


@router.get("/gate/runs/{run_id}")
def run_page(visitor: LoggedIn, run_id: str) -> Response:
    return render("run.html", visitor, run=_run(visitor, run_id))


@router.get("/api/gate/runs/{run_id}")
def run(visitor: LoggedIn, run_id: str) -> Any:
    return _run(visitor, run_id)


@router.post("/api/calls/{call_id}/grade/{code}")
def correct(visitor: LoggedIn, call_id: str, code: str, correction: Correction) -> Any:
    _require_gate_role(visitor)
    grades = Grades(visitor.store.engine)
    name = visitor.user.name
    try:
        grades.correct(call_id, code, passed=correction.passed, who=name, note=correction.note)
    except LookupError as error:
        raise HTTPException(404, str(error)) from None
    visitor.site.audit.add(name, "checked the grade of", call_id, code)
    return grades.of_call(call_id)


@router.get("/calls/{call_id}/scenario.toml")
def scenario(visitor: LoggedIn, call_id: str) -> Response:
    _require_gate_role(visitor)
    call = views.call(visitor, call_id, "a scenario of a call")
    back_office = visitor.back_office
    try:
        text = as_scenario(
            call, call["grade"], back_office.snapshot, back_office.job_runner.practice
        )
    except NothingSaid as error:
        raise HTTPException(409, str(error)) from None
    headers = {"Content-Disposition": 'attachment; filename="real_call.toml"'}
    return Response(text, 200, headers, "application/toml")
