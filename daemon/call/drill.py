"""A test call: a synthetic caller has an emergency, and a person must accept it."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.session import Session
from clinicline.daemon.call.synthetic_leg import SyntheticLeg
from clinicline.daemon.settings.assistant import FlowSettings
from clinicline.daemon.settings.types import is_public_emergency_number
from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.dsp.audio import RATE, silence

_HEARD_WITHIN_S = 10


@dataclass
class DrillReport:
    route: str
    accepted_by: str = ""
    failure: str = ""
    called_off: bool = False
    rang: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


class Drill:
    """It is an ordinary call, except that it is always bridged, rings each target once, says to
    staff that it is a test, and leaves no record or alert."""

    def __init__(self, route: str, context: CallContext, now: float) -> None:
        snapshot = context.snapshot
        audio = context.audio
        settings = snapshot.settings
        phrases = snapshot.phrases
        every = settings.triage.targets("", is_open=route == "day")
        # By day somebody is at the day's phones, which proves nothing of the night.
        if route == "night" and settings.clinic.is_open(datetime.now(UTC)):
            every = settings.triage.after_hours_emergency_targets or every
        self.report = DrillReport(route, skipped=list(filter(is_public_emergency_number, every)))
        self._targets = [target for target in every if target not in self.report.skipped]
        self._engine = context.engine
        self._thanks = audio[phrases.drill_thanks]
        changes: dict[str, object] = {
            "emergency_targets": tuple(self._targets or every),
            "routes": {},
        }
        changes |= {"after_hours_emergency_targets": (), "mode": "bridge", "press_to_accept": True}
        sections = {"triage": settings.triage.model_copy(update=changes), "flows": FlowSettings()}
        own = replace(
            context,
            snapshot=replace(snapshot, settings=settings.model_copy(update=sections)),
            audio={**audio, phrases.press_to_accept: audio[phrases.drill_accept]},
            engine=self,
            spool=lambda _: None,
            services=None,
            audio_writer=None,
            is_drill=True,
        )
        self._leg = SyntheticLeg()
        self._unsaid = np.concatenate([silence(0.5), audio[phrases.drill_emergency]])
        self._said_until = now
        self._ends_at = math.inf
        self._heard_by = now + len(self._unsaid) / RATE + _HEARD_WITHIN_S
        self.session = Session(self._leg, Admitted(Arrival.NEW), own, now)

    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        """The one way out of a drill, so nothing else can be rung."""
        report = self.report
        if not self.session.responder.emergency:
            self._fail("the emergency was not heard")
        elif target not in self._targets:
            self._fail("every target is a public emergency number, which a drill never rings")
        elif target in report.rang:
            self._fail("nobody pressed 1")
        elif not (report.failure or report.accepted_by):
            report.rang.append(target)
            return self._engine.dial(target, showing=showing, call_id=f"drill-{call_id}")
        return SyntheticLeg(LegSignal.CLOSED)

    def _fail(self, why: str) -> None:
        self._ends_at = -math.inf
        if not self.report.accepted_by:
            self.report.failure = self.report.failure or why

    def call_off(self, why: str) -> None:
        self.report.called_off |= not (self.report.accepted_by or self.report.failure)
        self._fail(why)

    def tick(self, now: float) -> None:
        handoff = self.session.transfers.handoff
        report = self.report
        if handoff and handoff.staff_pressed_1 and self._ends_at == math.inf:
            report.accepted_by = handoff.transfer.target
            self._unsaid = self._thanks
            self._ends_at = now + len(self._thanks) / RATE + 0.5
        is_missed = not self.session.responder.emergency and now > self._heard_by
        if not self.session.is_connected or is_missed:
            self._fail("the emergency was not heard")
        if now >= self._ends_at and self.session.is_connected:
            self._leg.hang_up()
        due = int((now - self._said_until) * RATE)
        part = self._unsaid[:due]
        self._unsaid = self._unsaid[due:]
        self._leg.audio = np.pad(part, (0, due - len(part)))
        self._said_until += due / RATE
