"""Requests as the dialogue files them, stored with no conversation."""

from datetime import UTC, datetime

from clinicline.daemon.records.types import CallRecord, HandoffRecord, new_id

RUTH = {
    "patient": "Ruth Alvarez",
    "patient_id": "demo-ruth",
    "birth_date": "1948-03-14",
    "caller": "Ruth Alvarez",
    "number": "2025550110",
    "verified": True,
}


def file_request(store, reason, fields=None, *, revises=None, **routing):
    """`routing` is any of `to`, `queue`, `route` and `urgent`."""
    call_id = revises.call_id if revises else new_id()
    now = datetime.now(UTC)
    call = {"caller": RUTH["number"], "config_digest": "", "events": [], "transcript": []}
    store.save(CallRecord(id=call_id, revision=1, started_at=now, **call))
    summary = {"who": RUTH, "wants": [], "done": [], "promised": [], "flags": [], "to": "staff"}
    summary |= {"reason": reason, "fields": fields or {}} | routing
    request = HandoffRecord.of(call_id, summary, 1, revises.revision + 1 if revises else 1)
    store.save(request)
    return request
