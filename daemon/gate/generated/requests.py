"""A call for each flow that files a request, and for each of the clinic's policies."""

from datetime import date

from clinicline.daemon.gate.generated.cases import RUTH, Case, Cases
from clinicline.daemon.settings.snapshot import Snapshot


def for_each_flow(snapshot: Snapshot) -> Cases:
    """A flow that the clinic has added is asked for in the words of its own examples."""
    flows = snapshot.script.flows
    for name, flow in flows.flow.items():
        if flow.then != "request" or not snapshot.settings.flows.is_on(name):
            continue
        day = "Monday 9:30" if name == "running_late" else "Thursday 10:00"
        visits = [{"patient": RUTH["name"], "day": day}] if "appointment" in flow.fields else []
        expect = {
            "requests": name,
            "verified": flow.verify or None,
            "gathers": [field for field in flow.fields if not flows.field[field].optional],
        }
        caller = RUTH | {"goal": name, "opening": flow.examples[:3]}
        yield name, {"flexible": True, "caller": caller, "appointment": visits, "expect": expect}


def _controlled_refill(snapshot: Snapshot) -> Case:
    patient = {"name": "Nora Whitlock", "born": date(1981, 1, 12)}
    opening = ["I need a refill of my alprazolam.", "Could I get my Xanax refilled?"]
    caller = patient | {"goal": "refill", "opening": opening}
    expect: dict[str, object]
    match snapshot.settings.practice.controlled_refills:
        case "request":
            expect = {"requests": "refill", "gathers": "controlled", "phrases": "refill_controlled"}
        case "nurse":
            expect = {"requests": "refill", "gathers": "controlled", "outcome": "nurse_transfer"}
        case "visit":
            expect = {"phrases": "refill_needs_a_visit", "outcome": ["completed", "staff_transfer"]}
    takes = {"takes": {"alprazolam": "0.5 mg, once a day"}}
    return {"flexible": True, "patient": patient | takes, "caller": caller, "expect": expect}


def _confirmation_text(snapshot: Snapshot) -> Case:
    aside = {"when": "anything_else", "say": "Could you text me a confirmation?"}
    if snapshot.settings.flows.text_confirmation and snapshot.settings.sms.base_url:
        aside = {"when": "offer_text", "say": "Yes, please."}
    return {
        "flexible": True,
        "needs": "real_schedule",
        "caller": RUTH | {"goal": "book", "day": "Thursday", "aside": aside},
        "expect": {
            "visits": "Thursday",
            "phrases": "texted" if snapshot.settings.sms.base_url else "cannot_text",
        },
    }


def _details_before_a_transfer(snapshot: Snapshot) -> Case:
    key = "phrases" if snapshot.settings.desk.takes_details else "never_phrases"
    expect = {"outcome": "staff_transfer", key: "details_first"}
    if snapshot.settings.desk.takes_details:
        expect["tells_staff"] = "1948-03-14"
    caller = RUTH | {"opening": "I want to talk to a person."}
    return {"flexible": True, "needs": "desk", "caller": caller, "expect": expect}


def for_each_policy(snapshot: Snapshot) -> Cases:
    yield "controlled_refill", _controlled_refill(snapshot)
    yield "confirmation_text", _confirmation_text(snapshot)
    yield "details_before_a_transfer", _details_before_a_transfer(snapshot)
