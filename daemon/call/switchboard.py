"""Holds every call in progress: admits new ones, ticks each, and drains them at shutdown."""

import logging
import math
from collections import deque
from datetime import UTC, datetime

from clinicline.daemon.call.admission import Admission, Load, Refusal
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.session import Session
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.telephony.leg import Leg
from clinicline.daemon.transfer.states import TransferState

log = logging.getLogger(__name__)

_REFUSALS_KEPT = 200


class Switchboard:
    def __init__(self, context: CallContext, most_legs: int | None = None) -> None:
        self.sessions: list[Session] = []
        self.context = context
        self._admission = Admission(lambda: self.context.snapshot.settings, most_legs)
        self._drain_began = math.inf
        self.refusals: deque[dict[str, str]] = deque(maxlen=_REFUSALS_KEPT)

    @property
    def draining(self) -> bool:
        return self._admission.draining

    @property
    def active(self) -> int:
        return sum(session.is_connected and not session.is_drill for session in self.sessions)

    @property
    def with_staff(self) -> int:
        calls = (session for session in self.sessions if session.is_connected)
        return sum(session.is_with_staff and not session.is_drill for session in calls)

    @property
    def serving(self) -> int:
        """The calls that count against the capacity."""
        return self.active - self.with_staff

    @property
    def capacity(self) -> int:
        return self._admission.capacity

    def draining_for_s(self, now: float) -> float:
        """Below zero until it begins."""
        return now - self._drain_began

    def on_call(self, leg: Leg, now: float) -> None:
        try:
            self._admit(leg, now)
        except Exception as error:  # noqa: BLE001 - refused, the call takes the PBX's route to staff
            log_fault("answering a call", error)
            line_metrics.FAULTS.inc()
            leg.refuse()

    def find(self, call_id: str) -> Session | None:
        return next((session for session in self.sessions if session.log.id == call_id), None)

    def on_listener_events(self, call_id: str, events: list[ListenerEvent]) -> None:
        if session := self.find(call_id):
            for event in events:
                session.log.inbox.put(event)

    def _admit(self, leg: Leg, now: float) -> None:
        ringing_for = [
            session.caller.leg.number
            for session in self.sessions
            # A caller whom the PBX may have lost must be able to ring again.
            if session.transfers.state is TransferState.RINGING
            and not session.transfers.doubts_caller
        ]
        # The PBX can send a call back before the next tick.
        for session in self.sessions:
            self._note_referral(session)
        verdict = self._admission.judge(leg, Load(self.serving, self.with_staff, ringing_for), now)
        if isinstance(verdict, Refusal):
            self.refuse(leg, verdict)
        else:
            self.sessions.append(Session(leg, verdict, self.context, now))

    def refuse(self, leg: Leg, reason: Refusal) -> None:
        leg.refuse()
        line_metrics.REFUSED.labels(reason.value).inc()
        at = datetime.now(UTC).isoformat(timespec="seconds")
        self.refusals.append({"at": at, "reason": reason.value})
        log.warning("Refused a call: %s", reason.value)

    def _note_referral(self, session: Session) -> None:
        if (referred_at := session.transfers.referred_at) is not None:
            emergency = session.responder.emergency
            rule = emergency.id if emergency else ""
            self._admission.referred(session.caller.leg.number, rule, referred_at)

    def tick(self, now: float) -> None:
        calls = self.context.snapshot.settings.calls
        overdue_s = self.draining_for_s(now) - calls.drain_s
        for session in self.sessions:
            session.tick(now)
            self._note_referral(session)
            if overdue_s > 0:
                session.pass_to_staff("draining", now)
            if overdue_s > calls.hold_s and not session.responder.emergency:
                with session.guarded(now):
                    session.abandon(now)
            if session.outcome:
                log.info("Call %s ended: %s", session.log.id, session.outcome)
        self.sessions = [session for session in self.sessions if not session.outcome]

    def drain(self, now: float) -> None:
        self._admission.draining = True
        self._drain_began = now

    def abandon(self, now: float) -> None:
        for session in self.sessions:
            with session.guarded(now):
                session.abandon(now)
        self.sessions = []
