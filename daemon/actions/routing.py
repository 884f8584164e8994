"""Tells a request's route, a `[routes.NAME]` table, that the request is waiting."""

from collections.abc import Iterator
from urllib.parse import urlencode

from clinicline.daemon.lang.templates import fill
from clinicline.daemon.records.types import action_key
from clinicline.daemon.settings.routing import RouteSettings
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.items import item_id
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.daemon.store.queries import Row

_ONLY_IN_THE_STORE = ("delivered_at", "acknowledged_at", "acknowledged_by")


def recipients_of(route: RouteSettings, settings: Settings) -> list[tuple[str, str]]:
    """Each recipient as a channel and an address."""
    recipients = [("sms", phone) for phone in route.phones if settings.sms.base_url]
    recipients += [("email", email) for email in route.emails if settings.email.server]
    if route.webhook_url:
        recipients.append(("webhook", "the webhook"))
    return recipients


def webhook_body(request: Row) -> Row:
    """The same as `alerts.webhook_url` is sent."""
    return {key: value for key, value in request.items() if key not in _ONLY_IN_THE_STORE}


def _text(request: Row, snapshot: Snapshot) -> str:
    settings = snapshot.settings
    notices = snapshot.notices
    return fill(
        notices.urgent_request if request["urgent"] else notices.request,
        clinic=settings.clinic.name,
        queue=request["queue"].replace("_", " "),
        link=f"{settings.http.url}/queue?{urlencode({'queue': request['queue']})}",
    )


def _actions(request: Row, route: RouteSettings, snapshot: Snapshot) -> Iterator[OutboxAction]:
    call_id = request["call_id"]
    for channel, to in recipients_of(route, snapshot.settings):
        arguments = {"request": request["id"], "route": request["route"]}
        arguments |= {"channel": channel, "to": to}
        # A webhook gets every revision. A person is told once, and again if it turns urgent.
        if channel == "webhook":
            occasion = request["revision"]
            arguments["revision"] = request["revision"]
        elif request["reason"] == "withdrawn":
            continue
        else:
            occasion = request["urgent"]
            arguments["text"] = _text(request, snapshot)
        subject = item_id("to", request["id"], request["route"], channel, to, occasion)
        yield OutboxAction(action_key(call_id, "route", subject), call_id, "route", arguments)


def route_actions(call: Row, snapshot: Snapshot) -> Iterator[OutboxAction]:
    """For each of the call's open requests. Planning them again gives the same keys."""
    for request in call["handoffs"]:
        if request["kind"] != "request" or request["acknowledged_at"]:
            continue
        if route := snapshot.settings.routes.get(request["route"]):
            yield from _actions(request, route, snapshot)
