"""Rings the emergency targets about an emergency that nobody has acknowledged in time."""

import logging
import math
from datetime import UTC, datetime

from clinicline.daemon.alerts.ledger import Ledger, Taken
from clinicline.daemon.alerts.page import Page
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.records.types import AlertRecord
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import is_public_emergency_number
from clinicline.daemon.telephony.leg import Dialler, Leg
from clinicline.daemon.transfer.states import Purpose, TransferState

log = logging.getLogger(__name__)

REST_S = 20
_LOOKS_EVERY_S = 0.25
_AFTER_A_LIVE_CALL_S = 3
# After a REFER the PBX rings the nurses, and nothing tells us for how long.
_AFTER_A_REFER_S = 60


class Pager:
    def __init__(self, ledger: Ledger, switchboard: Switchboard, engine: Dialler) -> None:
        self._ledger = ledger
        self._switchboard = switchboard
        self._engine = engine
        self._page: Page | None = None
        self._now = 0.0
        self._looks_at = -math.inf
        self._rests_until = -math.inf
        self._raised_at: dict[str, float] = {}  # by a clock that cannot be set back
        self._untold: list[AlertRecord] = []  # taken by someone who was then cut off
        self._has_warned = False

    @property
    def _settings(self) -> Settings:
        return self._switchboard.context.snapshot.settings

    @property
    def _delay_s(self) -> float:
        return 60 * self._settings.escalation.emergency_minutes

    def is_own_call(self, leg: Leg) -> bool:
        """A page that the PBX has sent back to us, without the header that marks it."""
        return bool(self._page and leg.number and leg.number == self._settings.sip.user)

    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        """Live calls dial through this, so that a phone is let go before it is rung for one."""
        try:
            self._give_way(self._now)
        except Exception as error:  # noqa: BLE001 - the live call is dialled all the same
            log_fault("ending a page", error)
        return self._engine.dial(target, showing=showing, call_id=call_id)

    def tick(self, now: float) -> None:
        self._now = now
        try:
            in_use = self._give_way(now)
            if self._page:
                self._carry_on(self._page, now)
            if now >= self._looks_at:
                self._looks_at = now + _LOOKS_EVERY_S
                self._begin_or_end(in_use, now)
        except Exception as error:  # noqa: BLE001 - calls go on, and the next round begins afresh
            log_fault("ringing about an emergency", error)
            line_metrics.FAULTS.inc()
            self._looks_at = now + REST_S
            self.hang_up(now)

    def hang_up(self, now: float) -> None:
        page = self._page
        self._page = None
        if not page:
            return
        page.hang_up(now)
        if not page.alerts:
            line_metrics.PAGES.labels("called_off").inc()
        elif not page.has_told(now):
            self._untold += page.alerts

    def _give_way(self, now: float) -> set[str]:
        """To callers who need a nurse now. Returns the targets that are talking to a caller."""
        in_use = set()
        quiet_s = 0.0
        for session in self._switchboard.sessions:
            if session.is_drill or not (handoff := session.transfers.handoff):
                continue
            transfer = handoff.transfer
            if transfer.state is TransferState.JOINED:
                in_use.add(transfer.target)
            elif (
                transfer.state is not TransferState.DONE
                and transfer.plan.purpose is not Purpose.ROUTINE
            ):
                quiet_s = max(quiet_s, _AFTER_A_LIVE_CALL_S)
                if transfer.state is TransferState.REFERRING:
                    quiet_s = max(quiet_s, min(_AFTER_A_REFER_S, self._delay_s))
        if quiet_s:
            self._rests_until = max(self._rests_until, now + quiet_s)
        if quiet_s or self._switchboard.draining:
            self.hang_up(now)
        return in_use

    def _carry_on(self, page: Page, now: float) -> None:
        page.tick(now)
        if page.is_answered and not page.alerts:
            self._hand_over(page, now)
        if page.is_over:
            self._page = None
            self._rests_until = now + (_AFTER_A_LIVE_CALL_S if page.alerts else REST_S)
            if not page.alerts:
                line_metrics.PAGES.labels("unanswered").inc()

    def _hand_over(self, page: Page, now: float) -> None:
        """A target on one rule's route takes only the alerts that it would be rung for."""
        alerts = [alert for alert in self._overdue(now) if page.target in self._targets(alert)]
        if not alerts:
            self.hang_up(now)
            return
        page.tell(alerts, now)
        self._untold = [alert for alert in self._untold if alert not in alerts]
        for alert in alerts:
            self._ledger.note_taken(alert.id, Taken(page.target, datetime.now(UTC)))
            log.info("Alert %s was taken by %s", alert.id, page.target)
        line_metrics.PAGES.labels("taken").inc()

    def _begin_or_end(self, in_use: set[str], now: float) -> None:
        overdue = self._overdue(now)
        line_metrics.OVERDUE.set(len(overdue))
        if self._page and not (overdue or self._page.alerts):
            self.hang_up(now)
        if self._page or not overdue or now < self._rests_until or self._switchboard.draining:
            return
        of_each_rule = {alert.rule: alert for alert in overdue}.values()
        targets = dict.fromkeys(target for alert in of_each_rule for target in self._targets(alert))
        if free := [target for target in targets if target not in in_use]:
            log.warning("Nobody has acknowledged alert %s. Ringing staff.", overdue[0].id)
            self._page = Page(free, self._engine, self._switchboard.context, now)
        elif not targets and not self._has_warned:
            self._has_warned = True
            log.error("Nobody can be rung about an emergency: every target is a public number.")

    def _overdue(self, now: float) -> list[AlertRecord]:
        """The oldest first."""
        waiting = self._ledger.unanswered
        moment = datetime.now(UTC)
        known = self._raised_at
        self._raised_at = {}
        for alert in waiting:
            age_s = max(0, (moment - alert.raised_at).total_seconds())
            self._raised_at[alert.id] = known.get(alert.id, now - age_s)
        if not self._settings.escalation.ring:
            return []
        due = now - self._delay_s
        return [*self._untold, *(alert for alert in waiting if self._raised_at[alert.id] <= due)]

    def _targets(self, alert: AlertRecord) -> list[str]:
        """By the present hour, since the day's staff may have left."""
        rules = self._switchboard.context.snapshot.rulebook.rules
        route = next((rule.route for rule in rules if rule.id == alert.rule), "")
        is_open = self._settings.clinic.is_open(datetime.now(UTC))
        targets = self._settings.triage.targets(route, is_open=is_open)
        return [target for target in targets if not is_public_emergency_number(target)]
