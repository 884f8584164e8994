"""The [care] section of clinicline.toml."""

from pydantic import Field

from clinicline.config import Section
from clinicline.daemon.settings.hours import Week
from clinicline.daemon.settings.types import Seconds


class CareSettings(Section):
    hours: Week = Field(default=dict.fromkeys(("mon", "tue", "wed", "thu", "fri"), "9-17"))
    calls_a_day: int = Field(default=1, ge=1, le=100)
    calls_a_week: int = Field(default=3, ge=1, le=700)
    tries: int = Field(default=3, ge=1, le=20)
    reminder_days: int = Field(default=2, ge=1, le=14)
    concurrency: int = Field(default=1, ge=0, le=100)
    ring_s: Seconds = 45
