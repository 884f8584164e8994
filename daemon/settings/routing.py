"""The [triage], [desk] and [routes] sections of clinicline.toml: who is rung, and who is told."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
)

from clinicline.config import Section
from clinicline.daemon.settings.notifications import WebhookSettings
from clinicline.daemon.settings.types import (
    EmailAddress,
    Lowercase,
    OptionalTarget,
    PhoneNumber,
    Seconds,
    Target,
)

# The routes in `triage.routes` for callers with whom the assistant cannot talk.
STAFF_ROUTES = ("spanish", "language", "relay")


def _route_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError("name a route with small letters, digits and _, like billing_office")
    if name in STAFF_ROUTES:
        raise ValueError(f"{name} is a route in [triage.routes]. Choose another name")
    return name


RouteName = Annotated[str, AfterValidator(_route_name)]


class RouteSettings(WebhookSettings):
    emails: tuple[EmailAddress, ...] = ()
    """The addresses that are emailed a link to the console. It needs `[email]`."""
    phones: tuple[PhoneNumber, ...] = ()
    """The mobile numbers that are texted a link to the console. It needs `[sms]`."""
    targets: tuple[Target, ...] = ()
    """The SIP addresses that are rung, once each, before the desk when such a caller is
    transferred."""


class TriageSettings(Section):
    emergency_targets: tuple[Target, ...] = ()
    """Required. The SIP addresses that take an emergency, in the order that they are rung."""
    after_hours_emergency_targets: tuple[Target, ...] = ()
    """These are rung before `emergency_targets` when the clinic is closed."""
    nurse_target: OptionalTarget = ""
    """Who takes an urgent call. If empty, the emergency targets do."""
    after_hours_target: OptionalTarget = ""
    """Who takes an urgent call when the clinic is closed. If empty, `nurse_target` does."""
    on_call_targets: tuple[Target, ...] = ()
    """Who is rung with a laboratory's critical result. If empty, the emergency targets are."""
    routes: dict[str, tuple[Target, ...]] = Field(default_factory=dict)
    """Targets to ring first for one kind of call, like `suicide = ["sip:counsellor@pbx.example"]`.
    A name is either a route in `rules.toml`, or one of `spanish`, `language` and `relay`, which are
    rung before the desk."""
    mode: Annotated[Literal["refer", "bridge"], Lowercase] = "bridge"
    """With `"bridge"`, Clinicline keeps the caller on the line and rings each target until a person
    answers. With `"refer"`, it hands the call to the PBX, which must have a ring group with no
    voicemail that tells the caller to dial 911."""
    press_to_accept: bool = True
    """In bridge mode, staff press 1 to take any call but a routine one, so that voicemail cannot
    take it."""
    ring_s: Seconds = 20
    """The seconds for which each target rings."""

    def targets(self, route: str, *, is_open: bool) -> tuple[str, ...]:
        """A rule's own route first, and then the emergency targets."""
        night = () if is_open else self.after_hours_emergency_targets
        return tuple(dict.fromkeys((*self.routes.get(route, ()), *night, *self.emergency_targets)))


class DeskSettings(Section):
    staff_target: OptionalTarget = ""
    """Required. The SIP address of the front desk, like `"sip:desk@pbx.example"`."""
    after_hours_target: OptionalTarget = ""
    """Where calls for the desk go when the clinic is closed."""
    answers_after_hours: bool = False
    """Ring `staff_target` even when the clinic is closed. With neither this nor
    `after_hours_target`, the assistant takes a message, if `flows.message` is on."""
    takes_details: bool = True
    """Before a transfer that is not urgent, offer once to take the patient's name, their date of
    birth and the reason for the call."""
    pause_s: Seconds = 2
    """With every flow off, a caller is taken to have finished after this many seconds of
    silence."""
    listen_s: Seconds = 45
    """With every flow off, any short pause ends a caller's turn after this many seconds. After
    twice as long, the call is transferred without a pause."""
    loop_window_s: float = Field(default=60, ge=0, le=3600)
    """A number that calls within this many seconds of being transferred to the desk may have been
    sent back by the PBX."""
