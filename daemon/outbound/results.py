"""An outbound task's result: as it is stored, as an item in the staff queue, and as JSON or CSV."""

import re
from collections.abc import Iterable

from clinicline.daemon.lang.templates import fill
from clinicline.daemon.outbound.actions import EndReason
from clinicline.daemon.outbound.assignment import OutboundReport
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.runtime import spreadsheet
from clinicline.daemon.settings.content.outbound import TaskSpec
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.queries import Row

# The stages that each of a result's `minutes` adds up.
_MINUTES = {
    "menus": ("ringing", "menus", "voicemail"),
    "hold": ("hold",),
    "talking": ("talking", "staff"),
}
_NEXT_STEP_BY_OUTCOME = {
    OutboundOutcome.COMPLETE: "Nothing more to ask.",
    OutboundOutcome.INCOMPLETE: "Call them for what is missing.",
    OutboundOutcome.WRONG_OFFICE: "Check the number, and the office.",
    OutboundOutcome.NO_ANSWER: "Check the number, or call by hand.",
    OutboundOutcome.VOICEMAIL: "Wait for their call, or call by hand.",
    OutboundOutcome.PHONE_TREE_ONLY: "No person was reached. Call by hand.",
    OutboundOutcome.REFUSED: "They will not deal with an automated caller. Call by hand.",
    OutboundOutcome.HANDED_TO_STAFF: "It was passed to staff. Check that someone finished it.",
}
_NEXT_STEP_BY_REASON: dict[str, str] = {
    EndReason.DO_NOT_CALL: "They asked not to be called, and are on the do-not-call list.",
    "established": "They do not have this patient. Check where the patient was seen.",
    EndReason.REACHED_A_PERSON: "Staff were joined to the call.",
    EndReason.TOLD_BY_THE_TREE: "A recording gave these, so none was read back. Check them.",
    EndReason.FAX: "That is a fax line. Find their voice number.",
}
_COLUMNS = ("id", "created_at", "task", "to", "office", "patient_id", "state", "outcome", "reason")


def call_entry(
    call_id: str | None, outcome: OutboundOutcome, report: OutboundReport, price: float
) -> Row:
    # A carrier bills from the answer.
    billed_s = sum(seconds for stage, seconds in report.seconds.items() if stage != "ringing")
    return {
        "id": call_id,
        "outcome": outcome.value,
        "reason": report.reason,
        "seconds": report.seconds,
        "cost": round(price * billed_s / 60 + report.cloud_cost, 4),
        "left_message": report.left_message,
    }


def _next_step(outcome: OutboundOutcome, reason: str, task: TaskSpec | None, values: Row) -> str:
    step = task.next_step if task and outcome is OutboundOutcome.COMPLETE else ""
    if step and values.keys() >= set(re.findall(r"\{(\w+)\}", step)):
        return fill(step, **values)
    return _NEXT_STEP_BY_REASON.get(reason) or _NEXT_STEP_BY_OUTCOME[outcome]


def result(
    outcome: OutboundOutcome,
    report: OutboundReport,
    calls: list[Row],
    earlier: Row | None,
    task: TaskSpec | None,
) -> Row:
    """The result of all the task's calls so far. A later answer replaces an earlier one."""
    earlier = earlier or {}
    told = report.confirmed | report.unconfirmed

    def still_standing(answers: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in answers.items() if name not in told}

    confirmed = still_standing(earlier.get("confirmed", {})) | report.confirmed
    unconfirmed = still_standing(earlier.get("unconfirmed", {})) | report.unconfirmed
    values = confirmed | {name: f"{value} (not confirmed)" for name, value in unconfirmed.items()}
    return {
        "outcome": outcome.value,
        "reason": report.reason,
        "confirmed": confirmed,
        "unconfirmed": unconfirmed,
        "missing": [name for name in report.missing if name not in values],
        "next_step": _next_step(outcome, report.reason, task, values),
        "gave": list(dict.fromkeys([*earlier.get("gave", ()), *report.gave])),
        "minutes": {
            name: round(sum(c["seconds"].get(stage, 0) for c in calls for stage in stages) / 60, 2)
            for name, stages in _MINUTES.items()
        },
        "cost": round(sum(call["cost"] for call in calls), 4),
    }


def not_dialled(why: str, earlier: Row | None = None) -> Row:
    nothing = result(
        OutboundOutcome.INCOMPLETE, OutboundReport(dial_id="", task="", stage=""), [], None, None
    )
    return (earlier or nothing) | {
        "reason": EndReason.NOT_DIALLED,
        "next_step": f"It was not dialled. {why}",
    }


def queue_item(dial: Row, about: str) -> Row:
    found = dial["result"]
    calls = [call["id"] for call in dial["calls"] if call["id"]]
    heard = {name: f"{value} (not confirmed)" for name, value in found["unconfirmed"].items()}
    missing = ", ".join(found["missing"]).replace("_", " ") if found["confirmed"] or heard else ""
    office = dial["inputs"].get("office", dial["number"])
    return {
        "id": item_id(dial["id"], "result"),
        "call_id": calls[-1] if calls else dial["for_call"] or dial["id"],
        "kind": "task",
        "reason": "outbound",
        "title": f"{about}, {office}: {found['outcome'].replace('_', ' ')}",
        "urgency": Urgency.today if dial["for_call"] else Urgency.routine,
        "for_nurse": False,
        "patient_id": dial["patient_id"],
        "details": {
            "fields": {"next_step": found["next_step"], "called": dial["number"]}
            | found["confirmed"]
            | heard
            | {"missing": missing}
        },
    }


def shown(dial: Row) -> Row:
    """A task with its result, as the CLI and the API show it."""
    blank: Row = dict.fromkeys(not_dialled("")) | {
        "confirmed": {},
        "unconfirmed": {},
        "missing": [],
    }
    own = {key: value for key, value in dial.items() if key not in ("result", "changed_at")}
    return own | {"office": dial["inputs"].get("office", "")} | (dial["result"] or blank)


def as_csv(dials: Iterable[Row]) -> str:
    """One row for each task, and one column for each detail."""
    rows = list(map(shown, dials))
    items = list(
        dict.fromkeys(name for row in rows for name in row["confirmed"] | row["unconfirmed"])
    )
    minutes = [f"minutes_{name}" for name in _MINUTES]
    lists = ("confirmed", "unconfirmed", "missing")
    headings = [*_COLUMNS, "next_step", *items, *lists, "calls", *minutes, "cost"]
    table = []
    for row in rows:
        values = row["confirmed"] | row["unconfirmed"]
        cells = [
            *(row[key] for key in _COLUMNS),
            row["next_step"],
            *(values.get(item) for item in items),
            *(" ".join(row[key]) for key in lists),
            len(row["calls"]),
            *((row["minutes"] or {}).get(name) for name in _MINUTES),
            row["cost"],
        ]
        table.append(cells)
    return spreadsheet.as_csv(headings, table)
