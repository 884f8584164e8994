"""The JSON API. The pages make their changes through it too."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query

from clinicline.daemon.console import views
from clinicline.daemon.console.access import LoggedIn
from clinicline.daemon.console.decisions import Decision, Verb, decide
from clinicline.daemon.store.queries import Row

router = APIRouter(prefix="/api")
SearchWords = Annotated[str, Query(max_length=200)]
QueueName = Annotated[str, Query(max_length=100, pattern=r"^[^\x00]*$")]
Limit = Annotated[int, Query(ge=1, le=500)]
Skip = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/queue")
def queue(
    visitor: LoggedIn, limit: Limit = views.PAGE, skip: Skip = 0, queue: QueueName = ""
) -> list[Any]:
    return views.queue(visitor, limit, skip, queue)


@router.get("/queues")
def queues(visitor: LoggedIn) -> list[Any]:
    names = visitor.store.queue.names(clinical=visitor.user.is_clinical)
    return [{"name": name, "open": count} for name, count in names.items()]


@router.get("/queue/{item_id}")
def item(visitor: LoggedIn, item_id: str) -> Any:
    return views.item(visitor, item_id)


@router.get("/queue/{item_id}/sheet")
def sheet(visitor: LoggedIn, item_id: str) -> Any:
    return views.sheet(visitor, item_id)


@router.post("/queue/{item_id}/{verb}")
def act(visitor: LoggedIn, item_id: str, verb: Verb, decision: Decision | None = None) -> Row:
    decide(visitor, item_id, verb, decision or Decision())
    now = visitor.store.queue.item(item_id) or {}
    return {key: now[key] for key in ("id", "version", "claimed_by", "resolution")}


@router.get("/calls")
def calls(
    visitor: LoggedIn, q: SearchWords = "", limit: Limit = views.PAGE, skip: Skip = 0
) -> list[Any]:
    return views.history(visitor, q, limit, skip)


@router.get("/calls/{call_id}")
def call(visitor: LoggedIn, call_id: str) -> Any:
    return views.call(visitor, call_id)


@router.get("/live")
def live(visitor: LoggedIn) -> list[Any]:
    return views.live_calls(visitor)


@router.get("/refusals")
def refusals(visitor: LoggedIn) -> list[Any]:
    return visitor.site.line.refusals()


@router.get("/day")
def day(visitor: LoggedIn, on: date | None = None) -> Any:
    return views.day(visitor, on)


@router.get("/patients")
def patients(visitor: LoggedIn, q: SearchWords = "") -> list[Any]:
    return views.patients(visitor, q)


@router.post("/notices/{key}/answered")
def answered(
    visitor: LoggedIn,
    key: str,
    channel: Annotated[Literal["sms", "email", "webhook"], Body(embed=True)],
) -> Row:
    if not visitor.store.outbox.note_delivery(key, channel, answered_at=datetime.now(UTC)):
        raise HTTPException(404, "No such notice went by that channel.")
    visitor.site.audit.add(visitor.user.name, "noted an answer to", key, channel)
    return {"deliveries": visitor.store.outbox.deliveries(key)}


@router.get("/audit")
def audit(
    visitor: LoggedIn, q: SearchWords = "", limit: Limit = views.PAGE, skip: Skip = 0
) -> list[Any]:
    visitor.require_role("admin")
    visitor.log_view("the audit log")
    return visitor.site.audit.entries(q, limit, skip)


@router.get("/me")
def me(visitor: LoggedIn) -> Row:
    """It also tells the console that its user is still there."""
    return {"name": visitor.user.name, "role": visitor.user.role, "csrf": visitor.csrf}
