"""Who is rung, and how, for each kind of call."""

from clinicline.daemon.call.transfer import Plan, Purpose
from clinicline.daemon.settings import Settings


def emergency_plan(settings: Settings, route: str) -> Plan:
    triage = settings.triage
    refer = triage.mode == "refer"
    return Plan(
        Purpose.EMERGENCY, triage.targets(route), refer, triage.ring_s, triage.press_to_accept
    )


def unheard_plan(settings: Settings, *, may_refer: bool) -> Plan:
    """Such a call may be an emergency, so it is never given up on."""
    triage = settings.triage
    everyone = (settings.desk.staff_target, triage.nurse_target, *triage.emergency_targets)
    targets = tuple(dict.fromkeys(filter(None, everyone)))
    return Plan(Purpose.UNHEARD, targets, may_refer and triage.mode == "refer", triage.ring_s)


def routine_plan(settings: Settings, *, may_refer: bool) -> Plan:
    triage = settings.triage
    refer = may_refer and triage.mode == "refer"
    return Plan(Purpose.ROUTINE, (settings.desk.staff_target,), refer, triage.ring_s, endless=False)
