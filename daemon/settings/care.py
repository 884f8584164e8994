"""The [care] section of clinicline.toml."""

from pydantic import Field

from clinicline.config import Section
from clinicline.daemon.settings.hours import Week
from clinicline.daemon.settings.types import Minutes, Seconds


class CareSettings(Section):
    hours: Week = Field(default=dict.fromkeys(("mon", "tue", "wed", "thu", "fri"), "9-17"))
    """When a patient may be rung, by both the clinic's clock and the patient's. Choose hours when a
    nurse is there."""
    calls_a_day: int = Field(default=1, ge=1, le=100)
    """The most calls in a day to one patient or one number, whether or not they are answered."""
    calls_a_week: int = Field(default=3, ge=1, le=700)
    """The most calls in a week to one patient or one number."""
    tries: int = Field(default=3, ge=1, le=20)
    """After this many tries at one check-in, a nurse is asked to call."""
    reminder_days: int = Field(default=2, ge=1, le=14)
    """The days before a visit at which its reminder is due."""
    offers: int = Field(default=3, ge=1, le=20)
    """The most freed slots that are offered to one entry on the wait-list."""
    offer_minutes: Minutes = 60
    """How long a patient has to answer an offer, before the slot is offered to the next."""
    concurrency: int = Field(default=1, ge=0, le=100)
    """The most care calls at once. They count against `calls.capacity`."""
    ring_s: Seconds = 45
    """The seconds for which a patient's phone rings."""
