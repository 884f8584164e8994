"""What a person is told when a call, or a request, is handed to them."""

from typing import Any

from clinicline.daemon.dialogue.state import CallState, Task
from clinicline.daemon.dialogue.view import plain_value
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.practice.interface import TROUBLES
from clinicline.daemon.settings.content.script import Script

_QUOTED_WORDS = 12


def summary(state: CallState, reason: str, only: Task | None = None) -> dict[str, Any]:
    """The body of a hand-off, or of the request for one task. The office adds the links."""
    who = state.identity
    tasks = [only] if only else [*state.finished, *state.open]
    patient = plain_value(who.name.value) if who.name else None
    caller = plain_value(who.caller_name.value) if who.caller_name else None
    fields = {name: plain_value(held.value) for t in tasks for name, held in t.fields.items()}
    if trouble := next((task.trouble for task in tasks if task.trouble), ""):
        fields["not_done_because"] = f"the EHR {TROUBLES[trouble]}"
    if not only:
        fields |= {f"dose of {drug}": verdict.value for drug, verdict in state.care.doses.items()}
    if (case := state.same_day) and (not only or only.number == case.task):
        fields["same_day"] = ", ".join(case.complaints)
        fields |= {f"red flag for {name}": answer for name, answer in case.answers.items()}
    return {
        "who": {
            "patient": who.patient.name if who.verified else patient or fields.get("full_name"),
            "patient_id": who.patient.id if who.verified else None,
            "birth_date": plain_value(who.birth_date.value) if who.birth_date else None,
            "caller": caller or fields.get("caller_name") or (None if who.relation else patient),
            "number": state.caller_id,
            "verified": who.verified,
        },
        "wants": [only.words, *only.remarks] if only else list(state.wants),
        "done": list(state.done),
        "promised": list(state.promised),
        "fields": fields,
        "reason": reason,
        "flags": list(state.flags),
    }


def briefing(note: dict[str, Any], emergency: str, script: Script) -> str:
    """One line, for whoever picks up. An emergency's is as short as it can be."""
    say = script.flows.say
    who = note["who"]
    if emergency:
        named = "" if emergency.startswith("classifier") else emergency.replace("_", " ")
        return fill(say["briefing_emergency"], about=named)
    phrase = "briefing_verified" if who["verified"] else "briefing"
    words = " ".join(" ".join(note["wants"][-1:]).split()[:_QUOTED_WORDS])
    name = who["patient"] or who["caller"] or "A caller"
    return fill(say[phrase], who=name, reason=note["reason"].replace("_", " "), words=words)
