"""Who is rung, and how, for each kind of call."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from clinicline.daemon.settings.routing import STAFF_ROUTES
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.transfer.states import CONSOLE, Purpose, TransferPlan


class Routes:
    def __init__(self, settings: Settings, began: datetime, *, may_refer: bool) -> None:
        self._settings = settings
        self._began = began
        self._triage = settings.triage
        self._may_refer = may_refer

    def _plan(
        self, purpose: Purpose, targets: Iterable[str], *, endless: bool, refer: bool | None = None
    ) -> TransferPlan:
        triage = self._triage
        return TransferPlan(
            purpose,
            tuple(dict.fromkeys(filter(None, targets))),
            refer=triage.mode == "refer" and (self._may_refer if refer is None else refer),
            ring_s=triage.ring_s,
            press_to_accept=triage.press_to_accept and purpose is not Purpose.ROUTINE,
            endless=endless,
        )

    def _emergency_targets(self, route: str = "") -> tuple[str, ...]:
        """By the hour at which the call began, so that its route never changes in mid-transfer."""
        return self._triage.targets(route, is_open=self._settings.clinic.is_open(self._began))

    def emergency(self, route: str, *, refer: bool) -> TransferPlan:
        return self._plan(
            Purpose.EMERGENCY, self._emergency_targets(route), endless=True, refer=refer
        )

    def urgent(self, moment: datetime) -> TransferPlan:
        triage = self._triage
        service = "" if self._settings.clinic.is_open(moment) else triage.after_hours_target
        target = service or triage.nurse_target
        return self._plan(
            Purpose.URGENT, [target] if target else self._emergency_targets(), endless=False
        )

    def critical_result(self) -> TransferPlan:
        """Only a person can take it, so it is never referred, and never given up on."""
        targets = (*self._triage.on_call_targets, *self._emergency_targets())
        plan = self._plan(Purpose.URGENT, targets, endless=True, refer=False)
        return replace(plan, press_to_accept=True)

    def console(self, emergency_route: str | None) -> TransferPlan:
        triage = self._triage
        route = emergency_route
        purpose = Purpose.URGENT if route is None else Purpose.EMERGENCY
        nurse = (triage.nurse_target,) if route is None else ()
        targets = (CONSOLE, *nurse, *self._emergency_targets(route or ""))
        return self._plan(purpose, targets, endless=True, refer=False)

    def unheard(self) -> TransferPlan:
        """Such a call may be an emergency, so it is never given up on."""
        staff = (self._settings.desk.staff_target, self._triage.nurse_target)
        return self._plan(Purpose.UNHEARD, (*staff, *self._emergency_targets()), endless=True)

    def routine(self, moment: datetime, route: str = "") -> TransferPlan:
        """`route` is one of `STAFF_ROUTES`, or a `[routes.NAME]` that the caller's flow names.

        The first kind of caller cannot follow an offer to ring back, so their ringing goes on.
        """
        desk = self._settings.desk
        service = "" if self._settings.clinic.is_open(moment) else desk.after_hours_target
        first: tuple[str, ...] = ()
        if route in STAFF_ROUTES:
            first = self._triage.routes.get(route, ())
        elif route in self._settings.routes:
            first = self._settings.routes[route].targets
        targets = (*first, service or desk.staff_target)
        return self._plan(Purpose.ROUTINE, targets, endless=route in STAFF_ROUTES)
