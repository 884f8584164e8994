"""What a FHIR server says that it can do, from its CapabilityStatement."""

from dataclasses import dataclass

from clinicline.daemon.ehr.resources import Resource, listed
from clinicline.daemon.practice.interface import PracticeError, Trouble


@dataclass(frozen=True)
class Capabilities:
    version: str
    by_kind: dict[str, set[str]]  # the interactions that each resource type allows

    def can(self, kind: str, *interactions: str) -> bool:
        return self.by_kind.get(kind, set()) >= {*interactions}

    def searches(self, *kinds: str) -> bool:
        return all(self.can(kind, "search-type") for kind in kinds)

    def creates_once(self, kind: str) -> bool:
        """Without a conditional create, a lost reply could make two."""
        return self.can(kind, "create", "conditional-create", "search-type")

    @property
    def changes_visits(self) -> bool:
        return self.can("Appointment", "read", "update", "versioned")

    @property
    def obstacle_to_booking(self) -> Trouble | None:
        if not self.searches("Schedule", "Slot", "Appointment"):
            return "no_scheduling"
        return None if self.creates_once("Appointment") else "read_only"


def capabilities_in(statement: Resource) -> Capabilities:
    if statement.get("resourceType") != "CapabilityStatement":
        raise PracticeError("down", "its metadata is not a CapabilityStatement. Check ehr.base_url")
    by_kind = {}
    for rest in listed(statement, "rest"):
        if rest.get("mode") == "client":
            continue
        for kind in listed(rest, "resource"):
            interactions = {str(each.get("code")) for each in listed(kind, "interaction")}
            if kind.get("conditionalCreate") is True:
                interactions.add("conditional-create")
            if kind.get("versioning") != "no-version":
                interactions.add("versioned")
            by_kind[str(kind.get("type"))] = interactions
    return Capabilities(str(statement.get("fhirVersion", "")), by_kind)
