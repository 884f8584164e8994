"""Patients' consent to automated voice calls. Each consent is one patient's, for one number."""

from collections.abc import Iterable
from datetime import date

from sqlalchemy import Connection, delete, exists, insert, select, update

from clinicline.daemon.store import audit
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.queries import Queries, Row, rows
from clinicline.daemon.store.tables import CARE_CALLS, ENROLMENTS, VOICE_CONSENTS

_NOT_WITHDRAWN = VOICE_CONSENTS.c.withdrawn_on.is_(None)


def withdrawer(result: str) -> str:
    """Who withdrew a consent, when a call's result did."""
    return f"clinicline ({result})"


def record_consent(connection: Connection, consent: Row, *, in_person: bool) -> bool:
    """Returns False if the patient, or anyone at the number, has withdrawn since it was given.

    A consent overrides a withdrawal of the same day only if a nurse enters it `in_person`.
    """
    patient = consent["patient_id"]
    number = consent["number"]
    known = consents_of(connection, [patient], number)
    for each in (each for each in known if each["withdrawn_on"]):
        was_a_slip = each["number"] != number and each["withdrawn_by"] == withdrawer("wrong_number")
        days_after = (consent["given_on"] - date.fromisoformat(each["withdrawn_on"])).days
        is_newer = days_after >= 0 if in_person else days_after > 0
        if not is_newer and not was_a_slip:
            return False
    theirs = {each["number"]: each for each in known if each["patient_id"] == patient}
    consent = consent | {"timezone": next((each["timezone"] for each in theirs.values()), "")}
    if number in theirs:
        this = (VOICE_CONSENTS.c.patient_id == patient) & (VOICE_CONSENTS.c.number == number)
        restored = consent | {"withdrawn_on": None, "withdrawn_by": ""}
        connection.execute(update(VOICE_CONSENTS).where(this).values(restored))
    else:
        connection.execute(insert(VOICE_CONSENTS).values(withdrawn_in=[], **consent))
    return True


def set_timezone(connection: Connection, patient_id: str, zone: str) -> bool:
    """False if they have no consent to keep it with."""
    theirs = update(VOICE_CONSENTS).where(VOICE_CONSENTS.c.patient_id == patient_id)
    return bool(connection.execute(theirs.values(timezone=zone)).rowcount)


def withdraw(
    connection: Connection, consents: Iterable[Row], by: str, on: date, call_id: str = ""
) -> None:
    """A call that is read again does not withdraw a consent that has been given afresh."""
    for consent in (each for each in consents if call_id not in each["withdrawn_in"]):
        patient = consent["patient_id"]
        number = consent["number"]
        this = (VOICE_CONSENTS.c.patient_id == patient) & (VOICE_CONSENTS.c.number == number)
        calls = list(consent["withdrawn_in"])
        if call_id:
            calls.append(call_id)
        values = {"withdrawn_on": on, "withdrawn_by": by, "withdrawn_in": calls}
        connection.execute(update(VOICE_CONSENTS).where(this).values(values))
        theirs = (CARE_CALLS.c.patient_id == patient) & (CARE_CALLS.c.number == number)
        connection.execute(
            delete(CARE_CALLS).where(theirs, CARE_CALLS.c.state == QueueState.WAITING)
        )
        audit.record(connection, by, "withdrew consent to calls for", patient, call_id)


def consents_of(connection: Connection, patients: Iterable[str], number: str) -> list[Row]:
    """The consents of those patients, and of everyone at that number."""
    either = VOICE_CONSENTS.c.patient_id.in_(list(patients)) | (VOICE_CONSENTS.c.number == number)
    return rows(connection, select(VOICE_CONSENTS).where(either))


class Consents(Queries):
    def of(self, patient_id: str) -> list[Row]:
        """Newest first, withdrawn or not."""
        theirs = select(VOICE_CONSENTS).where(VOICE_CONSENTS.c.patient_id == patient_id)
        return self._rows(
            theirs.order_by(VOICE_CONSENTS.c.given_on.desc(), VOICE_CONSENTS.c.number)
        )

    def standing(self, patient_id: str, number: str) -> Row | None:
        fits = (c for c in self.of(patient_id) if c["number"] == number and not c["withdrawn_on"])
        return next(fits, None)

    def timezone(self, patient_id: str) -> str:
        return str(next((consent["timezone"] for consent in self.of(patient_id)), ""))

    def has_opted_out(self, patient_id: str, number: str) -> bool:
        """True if consent was withdrawn at that number, and the patient has given none since."""
        if self.standing(patient_id, number):
            return False
        withdrawn = select(VOICE_CONSENTS).where(VOICE_CONSENTS.c.number == number, ~_NOT_WITHDRAWN)
        # Another patient's death is no wish of the household's.
        return any(
            consent["patient_id"] == patient_id or consent["withdrawn_by"] != withdrawer("died")
            for consent in self._rows(withdrawn)
        )

    def numbers(self) -> dict[str, str]:
        """Each patient's number to call: their enrolment's, or else the last they consented to."""
        standing = select(*VOICE_CONSENTS.c["patient_id", "number"]).where(_NOT_WITHDRAWN)
        is_enrolled = exists().where(
            ENROLMENTS.c.patient_id == VOICE_CONSENTS.c.patient_id,
            ENROLMENTS.c.number == VOICE_CONSENTS.c.number,
        )
        found = self._rows(standing.order_by(is_enrolled, VOICE_CONSENTS.c.given_on))
        return {row["patient_id"]: row["number"] for row in found}
