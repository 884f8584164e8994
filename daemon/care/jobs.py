"""The job by which the line process takes a care call from the office's schedule."""

from dataclasses import dataclass

from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.dialogue.jobs import Job


@dataclass(frozen=True)
class NextCareCall(Job[CareOrder | None]):
    name = "next_care_call"
