"""The job by which the line process takes outbound work from the office's queue."""

from dataclasses import dataclass

from clinicline.daemon.dialogue.jobs import Job
from clinicline.daemon.outbound.assignment import Assignment


@dataclass(frozen=True)
class NextDial(Job[Assignment | None]):
    name = "next_dial"
