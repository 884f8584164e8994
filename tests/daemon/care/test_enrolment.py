from datetime import date

import pytest

from clinicline.daemon.care.enrolment import CareError
from clinicline.daemon.practice.sheets import SheetError
from clinicline.tools.admin.enrolment_sheet import enrol_from
from tests.support.care import calls_over, enrol


@pytest.mark.parametrize("row", [{"number": "202-555-0122"}, {"who": "ruth"}])
def test_an_old_sheet_cannot_get_round_a_stop_by_another_number_or_patient(practice, row):
    enrol(practice)
    calls_over(practice, 0.04, lambda _: lambda chat: chat.say("Stop calling me."))
    assert "that stands" in enrol(practice, in_person=False, **row)[0]
    assert practice.store.consents.numbers() == {}


def test_a_no_beside_a_consent_on_file_is_refused(practice, tmp_path):
    enrol(practice)
    path = tmp_path / "a.csv"
    path.write_text("Patient ID,Voice Consent,Cadence\ndemo-james,No,weekly")
    with pytest.raises(SheetError, match=r"line 2: .* care withdraw demo-james"):
        enrol_from(path, {}, practice.back_office.enroller, "joy", None, "utf-8", save=True)


def test_a_time_zone_is_set_alone_and_outlasts_a_new_consent(practice):
    enrol(practice)
    enrol(practice, timezone="America/Los_Angeles", voice_consent=None)
    enrol(practice, number="202-555-0122")
    zones = [consent["timezone"] for consent in practice.store.consents.of("demo-james")]
    assert zones == ["America/Los_Angeles"] * 2


def test_a_comma_does_not_make_two_conditions(practice):
    assert "Put ; between two" in enrol(practice, conditions="Diabetes mellitus, type 2")[0]
    assert len(practice.store.care.enrolment("demo-james")["conditions"]) == 1


def test_a_renewed_care_plan_does_not_quietly_undo_earlier_months(practice):
    enrol(practice, care_plan=date(2025, 2, 1))
    enrol(practice, in_person=False, care_plan=date(2025, 12, 2))
    assert practice.store.care.enrolment("demo-james")["care_plan_on"] == "2025-02-01"
    assert "No month before 2025-12" in enrol(practice, care_plan=date(2025, 12, 2))[0]


def test_withdrawing_at_a_number_with_no_consent_is_an_error(practice):
    enrol(practice)
    with pytest.raises(CareError, match="only at 202-555-0111"):
        practice.back_office.enroller.withdraw("demo-james", "555-0111", "joy")


def test_reminders_go_to_the_enrolled_number(practice):
    enrol(practice)
    only_consent = {"practitioner": "", "care_consent": None, "voice_consent": date(2025, 6, 1)}
    enrol(practice, number="202-555-0122", **only_consent)
    assert practice.store.consents.numbers() == {"demo-james": "202-555-0111"}
