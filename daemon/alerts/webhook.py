"""Posts each of the ledger's entries to the clinic's webhook, until it is accepted."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from clinicline.daemon.alerts.ledger import STALE_AFTER, Ledger, Posted, Rank
from clinicline.daemon.records.types import AlertRecord, call_links, with_routing
from clinicline.daemon.runtime.http import Sent, post_json
from clinicline.daemon.runtime.tasks import Tasks, log_fault
from clinicline.daemon.settings.schema import Settings

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = {"alert": 30, "handoff": 300}
_NEW_FOR = timedelta(minutes=1)
# Each rank has threads of its own for new posts, and others for its backlog.
_THREADS_FOR_NEW = 8
_THREADS_FOR_BACKLOG = 2

_Lane = tuple[Rank, bool]  # and whether the post is new


@dataclass
class _Tries:
    count: int = 0
    next_at: float = -math.inf


def idempotency_key(record: Posted) -> str:
    return f"{record.id}-{record.revision}" if record.revision else record.id


def body_of(record: Posted, settings: Settings) -> dict[str, Any]:
    body = record.model_dump(mode="json", exclude={"record", "evidence"})
    body["raised_at"] = record.raised_at.astimezone(UTC).isoformat(timespec="milliseconds")
    if not isinstance(record, AlertRecord):
        body |= with_routing(record.kind, body.pop("summary"))
        has_audio = settings.calls.record
        body["links"] = call_links(settings.http.url, record.call_id, has_audio=has_audio)
    return body


class WebhookSender:
    def __init__(
        self, ledger: Ledger, settings: Settings, tasks: Tasks, on_done: Callable[[], None]
    ) -> None:
        self._ledger = ledger
        self._settings = settings
        self._tasks = tasks
        self._on_done = on_done
        self._threads = ThreadPoolExecutor(
            len(Rank) * (_THREADS_FOR_NEW + _THREADS_FOR_BACKLOG), "webhook"
        )
        self._tries: dict[str, _Tries] = {}
        self._posting: dict[str, _Lane] = {}

    @property
    def is_posting_new_entries(self) -> bool:
        return any(is_new for _, is_new in self._posting.values())

    def post_due(self) -> None:
        if not self._settings.alerts.webhook_url:
            return
        now = time.monotonic()
        moment = datetime.now(UTC)
        busy = Counter(self._posting.values())
        earlier = self._tries
        self._tries = {}
        for entry in self._ledger.entries:
            if not (record := entry.to_post):
                continue
            key = idempotency_key(record)
            tries = earlier.get(key) or _Tries()
            self._tries[key] = tries
            if now < tries.next_at or record.id in self._posting:
                continue
            age = moment - record.raised_at
            if age > STALE_AFTER and not isinstance(record, AlertRecord):
                continue
            is_new = not tries.count and age < _NEW_FOR
            lane = entry.rank, is_new
            threads = _THREADS_FOR_NEW if is_new else _THREADS_FOR_BACKLOG
            if busy[lane] < threads:
                busy[lane] += 1
                self._posting[record.id] = lane
                self._tasks.start(self._post(record, tries))

    async def _post(self, record: Posted, tries: _Tries) -> None:
        sent = await asyncio.get_running_loop().run_in_executor(self._threads, self._send, record)
        del self._posting[record.id]
        if sent is Sent.ACCEPTED:
            self._ledger.note_posted(record, datetime.now(UTC))
        else:
            log.warning("The %s %s was not delivered.", record.record, record.id)
            tries.next_at = time.monotonic() + min(2**tries.count, _LONGEST_WAIT_S[record.record])
            tries.count += 1
        self._on_done()

    def _send(self, record: Posted) -> Sent:
        try:
            to = self._settings.alerts
            body = body_of(record, self._settings)
            return post_json(str(to.webhook_url), to.webhook_secret, idempotency_key(record), body)
        except Exception as error:  # noqa: BLE001 - it is tried again, like any failed post
            log_fault(f"posting {record.id}", error)
            return Sent.UNKNOWN
