"""The office's services for calls: it does their jobs, and owns the listeners and actions.

The office process has one `BackOffice`, and so does each typed call.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.actions import planner, texts
from clinicline.daemon.actions.executor import STAYS_ON_THE_BOX, ActionExecutor
from clinicline.daemon.back_office.follow_up import FollowUp
from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.care.campaign import CareCampaign
from clinicline.daemon.care.enrolment import Enroller
from clinicline.daemon.care.jobs import NextCareCall
from clinicline.daemon.care.waitlist import WaitlistKeeper
from clinicline.daemon.dialogue.care_order import PatientHistory
from clinicline.daemon.dialogue.jobs import (
    BookVisit,
    Job,
    JobFailed,
    JoinWaitlist,
    RecallHistory,
    TextConfirmation,
    WriteJob,
)
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.listeners.pool import ListenerPool
from clinicline.daemon.memory.memory import Memory
from clinicline.daemon.outbound.campaign import OutboundCampaign
from clinicline.daemon.outbound.jobs import NextDial
from clinicline.daemon.outbound.orders import Orders
from clinicline.daemon.outbound.scheduler import CallScheduler
from clinicline.daemon.practice.interface import Patient, PracticeError, Write
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.outbox import PENDING, ActionKind, OutboxAction
from clinicline.daemon.store.store import Store

T = TypeVar("T")


def _poll(claim_next: Callable[[datetime], T | None]) -> T | None:
    try:
        return claim_next(datetime.now(UTC))
    except SQLAlchemyError:
        # The office reports a database that is down, and this is asked every second.
        return None


@contextlib.contextmanager
def _as_job_failure() -> Iterator[None]:
    try:
        yield
    except PracticeError as error:
        raise JobFailed(str(error), error.reason) from None
    except SQLAlchemyError as error:
        raise JobFailed(type(error).__name__) from None


class BackOffice:
    def __init__(
        self,
        store: Store,
        job_runner: JobRunner,
        snapshot: Snapshot,
        listener_pool: ListenerPool,
        tell_call: Callable[[str, list[ListenerEvent]], None],
    ) -> None:
        self.store = store
        self.job_runner = job_runner
        self.snapshot = snapshot
        self.listener_pool = listener_pool
        self.executor = ActionExecutor(store, lambda: job_runner.practice, snapshot)
        self.memory = Memory(store, snapshot)
        # What earlier calls are recalled from. A typed call may point it at another database.
        self.history_source = self.memory
        self.follow_up = FollowUp(
            store, lambda: self.orders, snapshot, listener_pool, self.memory, tell_call
        )
        self.enroller = Enroller(
            store.care, store.consents, job_runner.practice, snapshot.script, snapshot.settings
        )
        self.care_campaign = CareCampaign(store, job_runner.practice, snapshot)
        self.care_scheduler = CallScheduler(self.care_campaign)
        self.waitlist = WaitlistKeeper(store, job_runner.practice, snapshot)
        self.outbound_scheduler = CallScheduler(OutboundCampaign(self.orders))
        # Makes an action's first attempt. The daemon has DBOS do it.
        self.start_action: Callable[[str], object] = self.executor.attempt

    @property
    def orders(self) -> Orders:
        snapshot = self.snapshot
        return Orders(
            self.store.dials, self.job_runner.practice, snapshot.outbound, snapshot.settings
        )

    def do(
        self,
        job: Job[T],
        on_sentence: Callable[[str], None] = lambda _: None,
        cancelled: threading.Event | None = None,
    ) -> T:
        """Does any job, on the calling thread. Raises JobFailed."""
        # Each case has its result checked by `job.result`, but mypy cannot relate a case to T.
        return cast("T", self._do(job, on_sentence, cancelled or threading.Event()))

    def _do(
        self, job: Job[Any], on_sentence: Callable[[str], None], cancelled: threading.Event
    ) -> object:
        match job:
            case NextDial():
                return job.result(_poll(self.outbound_scheduler.claim_next))
            case NextCareCall():
                return job.result(_poll(self.care_scheduler.claim_next))
            case RecallHistory(patient, now):
                return job.result(self._recollect(patient, now))
            case WriteJob():
                return job.result(self._write(job))
            case JoinWaitlist():
                with _as_job_failure():
                    self.waitlist.join(job)
                return job.result(None)
            case TextConfirmation():
                with _as_job_failure():
                    self._store_confirmation(job)
                return job.result(None)
        return self.job_runner.do(job, on_sentence, cancelled)

    def _store_confirmation(self, job: TextConfirmation) -> None:
        """Fails for a text that could not be sent, so that the caller is not promised one."""
        settings = self.snapshot.settings
        patient = self.job_runner.practice.patient(job.visit.patient_id)
        why = texts.why_no_contact(self.store, settings, patient, job.number)
        if why or not patient:
            raise JobFailed(why)
        if not texts.can_text(settings, job.number):
            raise JobFailed("no text can be sent")
        text = planner.notice_text(self.snapshot, "confirmation", patient, job.visit.slot.start)
        call_id = job.key.partition("-")[0]
        # The suffix keeps it apart from the booking, should the two jobs have one key.
        key = f"{job.key}-text"
        self.store.outbox.add(texts.text_action(key, call_id, patient, job.number, text))

    def _write(self, job: WriteJob) -> Write:
        """Stores it as an action first, so that a crash cannot lose it or repeat it."""
        outbox = self.store.outbox
        call_id = job.key.partition("-")[0]
        kind: ActionKind = "book" if isinstance(job, BookVisit) else "cancel"
        try:
            outbox.add(OutboxAction(job.key, call_id, kind, job.stored_arguments()))
            if (action := outbox.action(job.key)) and action["state"] == PENDING:
                self.start_action(job.key)
                action = outbox.action(job.key)
        except SQLAlchemyError as error:
            raise JobFailed(type(error).__name__) from None
        if not action or "write" not in action["result"]:
            raise JobFailed("no answer")
        return Write(action["result"]["write"])

    def _recollect(self, patient: Patient, now: datetime) -> PatientHistory:
        try:
            return self.history_source.recollect(patient, now)
        except SQLAlchemyError as error:
            raise JobFailed(type(error).__name__) from None

    def settle(self, call_id: str, *, sends: bool) -> None:
        """For a typed call. Each action is tried once, and what is left waits for the daemon."""
        tried: set[str] = set()
        while True:
            self.follow_up.settle(call_id)
            ready = map(self.store.outbox.action, set(self.store.outbox.ready(call_id)) - tried)
            keys = [a["key"] for a in ready if a and (sends or a["kind"] in STAYS_ON_THE_BOX)]
            if not keys:
                return
            tried.add(keys[0])
            with contextlib.suppress(SQLAlchemyError, JobFailed):
                self.executor.attempt(keys[0])
