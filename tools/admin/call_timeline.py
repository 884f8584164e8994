"""Formats a stored call, or an outbound task's result, for a person to read in a terminal."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def _described(event: dict[str, Any]) -> str:
    details = (f"{key}={value}" for key, value in event.items() if key not in ("at", "type"))
    return f"{event['type'].upper()} {'  '.join(details)}".strip()


def timeline(call: Row) -> str:
    entries = [(event["at"], _described(event)) for event in call["events"]]
    is_out = call["direction"] == "out"
    who = {"agent": "agent", "caller": "far end" if is_out else "caller"}
    entries += [(s["at"], f"{who[s['speaker']]}: {s['text']}") for s in call["transcript"]]
    entries += [
        (heard["evidence"][0]["at"], f"HEARD {heard['signal']}  {heard['value']}".strip())
        for heard in call.get("observations", ())
    ]
    outcome = call["outcome"] or "in progress"
    way = "from" if call["direction"] == "in" else "to"
    lines = [
        f"Call {call['id']} {way} {call['caller'] or 'a withheld number'}, "
        f"{local_time(call['started_at'])}: {outcome}",
        *(f"  {at:7.2f} s  {what}" for at, what in sorted(entries, key=lambda entry: entry[0])),
    ]
    return "\n".join(lines)


def outbound_result(task: Row) -> str:
    lines = [f"Task {task['id']}, {task['task']} to {task['to']}: {task['state']}"]
    if task["state"] == "waiting":
        lines[0] += f", due {local_time(task['due_at'])}"
    if task["outcome"]:
        minutes = ", ".join(f"{value:.1f} {name}" for name, value in task["minutes"].items())
        reason = f" ({task['reason']})" if task["reason"] else ""
        facts = {"outcome": task["outcome"] + reason}
        facts |= task["confirmed"]
        facts |= {name: f"{value} (not confirmed)" for name, value in task["unconfirmed"].items()}
        facts |= {"missing": ", ".join(task["missing"]), "gave": ", ".join(task["gave"])}
        facts |= {"next step": task["next_step"], "minutes": minutes, "cost": f"{task['cost']:.2f}"}
        facts |= {"calls": " ".join(call["id"] for call in task["calls"] if call["id"])}
        lines += [f"  {name:<14} {value}" for name, value in facts.items() if value]
    return "\n".join(lines)


def latest_call(store: Store, number: str, since: datetime) -> Row | None:
    for call in store.calls(limit=20):
        if call["caller"] == number and datetime.fromisoformat(call["started_at"]) >= since:
            return store.call(call["id"])
    return None


def once_ended(find: Callable[[], Row | None], seconds: float = 6) -> Row | None:
    """Waits until the call's final record has passed through the spool into the database."""
    deadline = time.monotonic() + seconds
    while not ((call := find()) and call["outcome"]) and time.monotonic() < deadline:
        time.sleep(0.1)
    return call
