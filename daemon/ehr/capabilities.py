"""What a FHIR server says that it can do, from its CapabilityStatement."""

from dataclasses import dataclass

from clinicline.daemon.ehr.resources import Resource, listed
from clinicline.daemon.practice.interface import PracticeError


@dataclass(frozen=True)
class Capabilities:
    version: str
    by_kind: dict[str, set[str]]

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
    def obstacle_to_booking(self) -> str:
        if not self.searches("Schedule", "Slot", "Appointment"):
            return "no_scheduling"
        return "" if self.creates_once("Appointment") else "read_only"


def abilities_in(statement: Resource) -> Capabilities:
    if statement.get("resourceType") != "CapabilityStatement":
        raise PracticeError("down", "its metadata is not a CapabilityStatement. Check ehr.base_url")
    by_kind = {}
    for rest in (rest for rest in listed(statement, "rest") if rest.get("mode") != "client"):
        for kind in listed(rest, "resource"):
            able = {str(each.get("code")) for each in listed(kind, "interaction")}
            able |= {"conditional-create"} if kind.get("conditionalCreate") is True else set()
            able |= set() if kind.get("versioning") == "no-version" else {"versioned"}
            by_kind[str(kind.get("type"))] = able
    return Capabilities(str(statement.get("fhirVersion", "")), by_kind)
