"""Drafts a visit note from a call's fields and observations. No model writes any of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clinicline.daemon.listeners.check_in import MEASURES, answers_in
from clinicline.daemon.listeners.transcript import Episode, Observation, Said
from clinicline.daemon.store.items import Urgency, item_id
from clinicline.daemon.store.queries import Row

_DOSES = {
    "same": "as listed",
    "more": "MORE than listed",
    "less": "LESS than listed",
    "unsure": "could not say",
    "unknown": "the list gives no dose to compare with",
}
_VISITS = {"booked": "Booked", "rescheduled": "Moved to"}


def _with_quotation(text: str, words: str) -> str:
    return f'{text} "{words}"' if words else text


def _reported(heard: Sequence[Observation]) -> list[str]:
    """One line for each quotation, after the signals that it is evidence of."""
    shown = defaultdict(list)
    for each in heard:
        words = " … ".join(line["text"] for line in each.evidence)
        shown[words].append(
            ": ".join(filter(None, (each.spec.title, each.value.replace("_", " "))))
        )
    return [_with_quotation(f"{'; '.join(titles)}.", words) for words, titles in shown.items()]


def _visit(event: Row) -> str:
    start = event["start"].replace("T", " ")[:16]
    reason = f' For: "{event["reason"]}"' if event.get("reason") else ""
    return f"{_VISITS[event['type']]} {start} with {event['provider'].title()}.{reason}"


def _answer(event: Row, words: Sequence[Said]) -> str:
    days = f", on {event['days']} of 7 days" if event.get("days") else ""
    verdict = "" if event["answer"] == "told" else f" {event['answer']}{days}."
    quoted = " … ".join(said.text for said in words)
    topic = f"{event['about']} {event['subject']}".strip()
    return _with_quotation(f"{topic}:{verdict}", quoted)


def draft(call: Row, episode: Episode, heard: Sequence[Observation]) -> Row | None:
    """The note as a queue item. None if there is no patient, or no visit, answer or concern."""
    events = [(said, event) for said in episode.said for event in said.events]
    visits = [event for _, event in events if event["type"] in _VISITS]
    # A patient may read the chart with the person whom they fear.
    private = [said for each in heard if each.spec.unsafe for said in each.said]
    heard = [
        replace(each, said=[said for said in each.said if said not in private])
        for each in heard
        if not each.spec.unsafe and not each.interrupts
    ]
    if private:
        visits = [visit | {"reason": ""} for visit in visits]
    heard = [each for each in heard if each.signal not in MEASURES]
    answers = [
        _answer(event, [said for said in words if said not in private])
        for event, words in answers_in(episode)
    ]
    if not episode.patient or not (visits or answers or any(each.flag for each in heard)):
        return None
    sections = {
        "Check-in": answers,
        "Visit": list(map(_visit, visits)),
        "Reported": _reported(heard),
        "Doses asked about": [
            f'{event["drug"]}: {_DOSES[event["verdict"]]}. "{said.text}"'
            for said, event in events
            if event["type"] == "dose" and said not in private
        ],
    }
    text = [f"Telephone call, {episode.patient.name}. As told to the automated assistant."]
    text += [
        f"{name}:\n" + "\n".join(f"- {line}" for line in lines)
        for name, lines in sections.items()
        if lines
    ]
    fields = {
        "note": "\n\n".join(text),
        "codes": "\n".join(dict.fromkeys(each.spec.code for each in heard if each.spec.code)),
        "plan": "\n".join(dict.fromkeys(each.spec.plan for each in heard if each.spec.plan)),
    }
    return {
        "id": item_id(call["id"], "note", episode.number),
        "call_id": call["id"],
        "kind": "note",
        "title": f"{'Check-in' if answers else 'Visit'} note to review",
        "caller": call["caller"],
        "urgency": int(Urgency.notes),
        "for_nurse": True,
        "patient_id": episode.patient.id,
        "patient": episode.patient.name,
        "details": {"fields": fields},
    }
