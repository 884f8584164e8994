from datetime import timedelta

from clinicline.daemon.store import erasure
from clinicline.daemon.store.export import PatientExport
from tests.support.care import SETTINGS, answer, calls_over, check_in, enrol, finishes, verified
from tests.support.chat import JAMES, MONDAY, RUTH

THOMAS = ("Thomas Baker", "March 14th, 1948", "Yes")
BOOK = "I'd like to book a visit"


def recalled(practice, question, who="ruth", limit=5):
    patient = practice.job_runner.practice.patient(f"demo-{who}")
    return practice.back_office.memory.recall(patient, question, limit)


def says(practice, week, words, who="james"):
    check_in(practice, week, who, feeling=words)


def test_facts_from_calls_weeks_apart_are_joined(practice):
    says(practice, 0, first := "Fine. My neighbor Gordon is a retired plumber.")
    for week, words in enumerate(
        ["The garden is blooming.", "We had a big storm.", "I baked bread."], 1
    ):
        says(practice, week, words)
    says(practice, 6, second := "Fine. Gordon drives me to the senior center on Tuesdays.")
    found = recalled(practice, "Who gives him rides, and how does he know them?", "james", 2)
    assert {fact["evidence"][0] for fact in found} == {first, second}


def test_a_newer_fact_supersedes_an_older_one_and_comes_before_it(practice):
    says(practice, 0, "Fine. My pharmacy is the Walgreens on Elm Street.")
    says(practice, 5, newer := "Fine. I switched over to CVS.")
    first, second = recalled(practice, "Which pharmacy does he use?", "james", 2)
    assert (first["evidence"], first["superseded_by"]) == ([newer], None)
    assert (second["superseded_by"], "Superseded on 2027-04-05" in second["text"]) == (
        first["id"],
        True,
    )


def test_a_drug_is_found_by_its_lay_name(practice):
    says(practice, 0, words := "Fine. I keep my blood pressure pill by the kettle.")
    says(practice, 1, "Fine. I keep my glasses by the bed.")
    assert recalled(practice, "amlodipine", "james")[0]["evidence"] == [words]


def test_the_assistant_brings_up_a_complaint_until_it_is_over(practice):
    says(practice, 0, "My knee has been aching.")
    assert "Last time you mentioned your knee." in check_in(practice, 1, topic="Yes.").everything
    assert "your knee" in check_in(practice, 2, topic="No.").everything
    assert "your knee" not in check_in(practice, 3).everything


def test_on_a_call_to_the_clinic_it_is_brought_up_once_they_are_verified(practice):
    says(practice, 0, "My knee has been aching.")
    chat = practice.call(BOOK, JAMES[0])
    assert "knee" not in chat.everything
    assert chat.say(JAMES[1]).event("verified")
    assert chat.reply == (
        "Thank you, James Carter. Last time you mentioned your knee. What is the visit for?"
    )
    chat.say("Yes, the same.", "Thursday at 10 am", "Yes")
    assert chat.event("booked")["reason"] == "knee, as last time"


def test_it_is_not_brought_up_while_a_read_back_waits_for_its_yes(practice):
    says(practice, 0, "My knee has been aching.")
    chat = practice.call("When is my next visit?", *JAMES[:2])
    assert (chat.asking, "knee" in chat.everything) == ("confirm", False)


def test_one_patients_memory_never_surfaces_for_another_or_for_a_caregiver(practice):
    says(practice, 0, "My knee has been aching.", "ruth")
    assert recalled(practice, "knee", "thomas") == []
    assert "knee" not in practice.call(BOOK, *THOMAS).everything
    for_her = practice.call(f"{BOOK} for my mother", *RUTH, "Maria Alvarez")
    assert (for_her.asking, "knee" in for_her.everything) == ("reason", False)


def test_a_call_about_two_patients_keeps_their_facts_apart(practice):
    chat = practice.call(BOOK, "Priya Sharma", "September 9th, 1988", "Yes", "My sore shoulder")
    chat.say(
        "Thursday at 10 am", "Yes", f"{BOOK} for my son", "Oliver Sharma", "February 8th, 2021"
    )
    chat.say("Yes", "A rash on his elbow").call.hang_up()
    hers, his = (str(recalled(practice, "shoulder elbow", who)) for who in ("priya", "oliver"))
    assert ("shoulder" in hers, "elbow" in hers, "shoulder" in his, "elbow" in his) == (
        True,
        False,
        False,
        True,
    )


def test_an_unverified_callers_words_join_nothing(practice):
    practice.call("This is Ruth Alvarez. I fell and hurt my knee.").call.hang_up()
    assert (recalled(practice, "knee"), practice.store.timeline.of("demo-ruth")) == ([], [])
    assert "fall" in [entry["signal"] for entry in practice.store.timeline.unreviewed(9)]


def test_nothing_is_brought_up_from_a_call_that_told_of_abuse(practice):
    says(practice, 0, "My wrist hurts. My son takes my money and yells at me.")
    assert "wrist" not in check_in(practice, 1).everything


def test_what_was_promised_is_asked_after_and_a_broken_promise_is_flagged(practice):
    practice.call("I need a refill of amlodipine", *JAMES, "Yes", "No")
    chat = check_in(practice, 1, feeling="Fine. I will try to walk every morning.", promises="No.")
    assert "refill of amlodipine. Did you get it?" in chat.everything
    assert chat.flags == ["service_failure"]
    later = answer(verified(practice, now=MONDAY + timedelta(14)), until="promises")
    assert later.reply.endswith("I will try to walk every morning. How has that gone?")


def test_erasing_a_patient_leaves_nothing_of_their_care(practice_with):
    practice = practice_with(**SETTINGS)
    enrol(practice)
    calls_over(practice, 2, lambda now: finishes if now.day > 1 else None)
    says(practice, 1, "My knee has been aching.")
    calls = PatientExport(practice.store.engine).calls("demo-james", ())
    with practice.store.engine.begin() as connection:
        erasure.delete_calls(connection, calls.sure)
        erasure.delete_patient(connection, "demo-james")
        left = "".join(connection.connection.driver_connection.iterdump())
    assert (len(calls.sure), calls.doubtful) == (3, {})
    assert not any(words in left for words in ("knee", "555-0111", "5550111"))
