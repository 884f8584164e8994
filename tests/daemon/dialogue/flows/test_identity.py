import json

import pytest

from clinicline.daemon.dialogue.care_order import CareOrder
from tests.support.chat import MONDAY, RUTH, hears

ASKS = "When is my appointment?"


SPELL = "I could not verify those details. Please spell the first name, and then the last name."


def verified(chat):
    return (chat.event("verified") or {}).get("patient_id")


@pytest.mark.parametrize(
    ("name", "born", "patient"),
    [
        ("RUTH ALVAREZ", "3/14/48", "ruth"),
        ("Ruth, A L V A R E Z", "the fourteenth of March nineteen forty eight", "ruth"),
        ("It's Tom Baker", "March 14, 1948", "thomas"),
        ("Jose Garcia", "September 21st 1958", "jose"),
        ("Helen OBrien", "December 5 1954", "helen"),
        ("Ingrid Van-Dyke", "October 9 1972", "ingrid"),
        ("Kowalski, Robert Kowalski", "January 30 1939", "robert"),
        ("Ruth Elena Alvarez", "March 14 1948", "ruth"),
    ],
)
def test_names_as_they_are_heard(practice, name, born, patient):
    assert verified(practice.call(ASKS, name, born, "Yes")) == f"demo-{patient}"


def test_the_read_back_uses_the_name_that_the_caller_gave(practice):
    assert "Tom Baker" in practice.call(ASKS, "Tom Baker", "March 14, 1948").reply
    assert "Thomas Baker" in practice.call(ASKS, "Thomas Baker", "March 14, 1948").reply


def test_two_who_sound_alike_are_told_apart_by_spelling(practice):
    chat = practice.call(ASKS, "Catherine Smith", "June 11 1980", "Yes")
    assert chat.reply == SPELL
    assert verified(chat.say("Kathryn, S M Y T H", "June 11 1980", "Yes")) == "demo-kathryn"


@pytest.mark.parametrize(
    "name", ["Ruth Alvarado", "Ruth Alvares", "Rita Alvarez", "Ruthie Alvarez", "Ruth Baker"]
)
def test_a_name_that_is_only_near_is_read_back_as_given_and_then_spelt(practice, name):
    chat = practice.call(ASKS, name, RUTH[1])
    assert chat.reply == f"I have {name}. Born March 14th, 1948. Is that right?"
    assert chat.say("Yes").reply == SPELL
    chat.say(" ".join("-".join(word) for word in name.upper().split()), *RUTH[1:])
    assert (chat.transfer, verified(chat)) == (("staff_transfer", "not_verified"), None)
    assert "Ruth Alvarez" not in json.dumps(chat.lines)


@pytest.mark.parametrize(
    "answers",
    [
        ["R-U-T-H A-L-V-A-R-E-Z"],
        ["R-U-T-H-A-L-V-A-R-E-Z."],
        ["r u t h a l v a r e z"],
        ["Ruth, A L V A R E Z"],
        ["A-L-V-A-R-E-Z"],
        ["R U T H", "A L V A R E Z"],
        ["Ruth Alvarez"],
    ],
)
def test_a_patient_who_was_misheard_gets_through_by_spelling(practice, answers):
    chat = practice.call(ASKS, "Ruth Alvarado", *RUTH[1:], *answers, RUTH[1])
    assert chat.reply.startswith("I have Ruth Alvarez.")
    assert verified(chat.say("Yes")) == "demo-ruth"


def test_a_homophone_is_taken_when_it_is_said_and_not_when_it_is_spelt(practice):
    born = "April 27 1966"
    assert hears(practice, practice.call(ASKS), "Stephen Meier", born, "Yes")[1]
    reply, is_verified = hears(practice, practice.call(ASKS), "Steven, M E I E R", born, "Yes")
    assert reply.startswith(SPELL)
    assert not is_verified


def test_another_recogniser_may_have_heard_the_letters_but_cannot_supply_a_said_name(practice):
    chat = practice.call(ASKS)
    born = "November 23 1975"
    assert hears(practice, chat, ("Linda Newman", "Linda Nguyen"), born, "Yes") == (SPELL, False)
    assert hears(practice, chat, ("L-I-N-D-A N-G-U-Y-D-N", "LINDA NG UYE N"), born, "Yes")[1]


@pytest.mark.parametrize(
    ("opening", "name", "born", "caller", "reason"),
    [
        (ASKS, "Ruth Alvarado", "March 14 1948", (), "not_verified"),
        (ASKS, "Catherine Smithe", "June 11 1980", (), "not_verified"),
        (ASKS, "Sofia Rossi", "January 15 1996", (), "confidential"),
        (ASKS, "Sofia Rosso", "January 15 1996", (), "not_verified"),
        (ASKS, "Ethan Goldberg", "June 25 2012", (), "adolescent"),
        (ASKS, "Oliver Sharma", "February 8 2021", ("Carla Jones",), "caller_not_on_file"),
        ("When is my mother's visit?", *RUTH[:2], ("Mario Alvarez",), "caller_not_on_file"),
        (
            "When is my wife's visit?",
            "Sofia Rossi",
            "January 15 1996",
            ("Al Rossi",),
            "confidential",
        ),
    ],
)
@pytest.mark.parametrize("is_open", [True, False])
def test_whoever_is_not_admitted_hears_what_they_would_if_there_were_no_records(
    practice_with, opening, name, born, caller, reason, is_open
):
    def call(*, has_records):
        practice = practice_with(
            practice={"demo_patients": has_records}, desk={"answers_after_hours": False}
        )
        chat = practice.call(opening, now=MONDAY.replace(hour=9 if is_open else 22))
        for line in (name, born, "Yes", *caller) * 2:
            if not chat.notes:
                chat.say(line)
        return chat

    chat = call(has_records=True)
    nobody = call(has_records=False)
    assert (chat.everything, chat.questions) == (nobody.everything, nobody.questions)
    assert (chat.notes[0].summary["reason"], verified(chat)) == (reason, None)


def test_a_caregiver_who_was_misheard_spells_their_own_name(practice):
    chat = practice.call("When is my mother's appointment?", *RUTH, "Mario Alvarez", *RUTH)
    assert "spell your own" in chat.reply
    assert verified(chat.say("M A R I A A L V A R E Z")) == "demo-ruth"


def test_a_correction_on_a_care_call_does_not_read_the_surname_from_the_record(practice):
    chat = practice.call()
    chat.call.place(CareOrder("check_in", practice.job_runner.practice.patient("demo-ruth")))
    chat.call.greet()
    chat.say("Yes", RUTH[1], "Can I book an appointment?")
    chat.say("Sorry, actually my date of birth is May 1st 1950")
    assert (chat.asking, "Alvarez" in chat.everything) == ("name", False)


def test_nothing_is_disclosed_before_the_read_back_is_agreed(practice):
    practice.booked()
    chat = practice.call(ASKS, *RUTH[:2])
    assert "March 4th" not in chat.everything
    assert "demo-ruth" not in json.dumps(chat.lines)


def test_a_birth_date_is_corrected_at_the_read_back(practice):
    chat = practice.call(ASKS, "Ruth Alvarez", "March 14 1949", "No, March 14 1948", "Yes")
    assert verified(chat) == "demo-ruth"


def test_two_failures_reach_staff_in_the_same_words_for_a_patient_and_a_stranger(practice):
    patient, stranger = (
        practice.call(ASKS, *(name, "May 1 1950", "Yes") * 2)
        for name in ("Ruth Alvarez", "Ann Lee")
    )
    assert patient.transfer == stranger.transfer == ("staff_transfer", "not_verified")
    assert patient.everything.replace("Ruth Alvarez", "Ann Lee") == stranger.everything


def test_a_caregiver_on_file_is_recorded_apart_from_the_patient(practice):
    chat = practice.call("I need a refill for my mother", *RUTH, "Maria Alvarez")
    who = chat.say("Metformin", "Yes").notes[0].summary["who"]
    assert (who["patient"], who["caller"], who["verified"]) == (*RUTH[:1], "Maria Alvarez", True)


def test_the_private_ages_are_a_setting(practice_with):
    practice = practice_with(practice={"private_ages": (15, 17)})
    chat = practice.call("When is my son's visit?", "Ethan Goldberg", "June 25 2012", "Yes")
    assert verified(chat.say("David Goldberg")) == "demo-ethan"


def test_a_verified_caller_cannot_act_for_someone_else_unchecked(practice):
    chat = practice.booked().say("And I need to cancel my husband's appointment")
    assert (chat.asking, practice.visits()) == ("name", ["Thu 04 10:00"])


@pytest.mark.parametrize(
    "lines",
    [
        ("I'm Ruth Alvarez's neighbor, when is her next appointment?", *RUTH[1:]),
        ("My ex-wife has an appointment, can you tell me when it is", *RUTH),
        (ASKS, RUTH[0], "Her birthday is March 14 1948, I'm her landlord", "Yes"),
        (ASKS, *RUTH[:2], "Yes, that's my mother"),
        (ASKS, "It's for my mother, Ruth Alvarez", *RUTH[1:]),
    ],
)
def test_whenever_a_caller_says_they_are_not_the_patient_they_must_be_on_file(practice, lines):
    assert practice.call(*lines, "Mario Alvarez").reply == SPELL
    assert practice.call(*lines, "Maria Alvarez").event("verified")


PRIYA = ("I need an appointment", "Priya Sharma", "September 9 1988", "Yes")


def test_a_visit_that_turns_out_to_be_for_a_child_goes_on_the_childs_record(practice):
    chat = practice.call(*PRIYA, "It's for my son, he needs a checkup", "Oliver Sharma")
    chat.say("February 8 2021", "Yes", "Tomorrow at 10", "Yes")
    assert chat.event("booked")["patient_id"] == "demo-oliver"
    assert chat.say("I also need a refill of my albuterol").asking == "birth_date"


def test_a_patient_who_only_mentions_a_relative_is_still_served(practice):
    chat = practice.call("I need an appointment", *RUTH, "My husband has a cold and I caught it")
    if chat.asking == "name":
        chat.say(*RUTH)
    assert chat.say("Thursday", "Yes").event("booked")["patient_id"] == "demo-ruth"


def test_a_birth_date_may_come_in_parts_and_be_corrected_alone(practice):
    chat = practice.call(ASKS, RUTH[0], "March 15", "1948")
    assert "March 15th, 1948" in chat.reply
    assert chat.say("No, the 14th", *RUTH[1:]).event("verified")


def test_a_name_after_a_harmless_line_alarms_nobody(practice):
    assert practice.call("I can't make it Thursday", *RUTH[:2]).asking == "confirm"


def test_of_two_hearings_of_a_birth_date_the_second_is_read_back_once_the_first_is_refused(
    practice,
):
    chat = practice.call(ASKS, RUTH[0])
    dates = ("March 4th 1948", "March 14th 1948")
    assert "Born March 4th, 1948." in hears(practice, chat, dates)[0]
    assert "Born March 14th, 1948." in hears(practice, chat, "No", RUTH[0], dates)[0]


def test_what_most_recognisers_heard_is_read_back(practice):
    names = ("My name is Ruth Alveras", "My name is Ruth Alvarez", "My name is Ruth Alvarez.")
    dates = ("March 4th 1948", "March 14th 1948", "3/14/48")
    assert hears(practice, practice.call(ASKS), names, dates, "Yes")[1]


@pytest.mark.parametrize(("heard", "is_verified"), [("Alveras", True), ("Alvarado", False)])
def test_when_two_recognisers_differ_the_other_counts_only_if_it_sounds_as_read_back(
    practice, heard, is_verified
):
    opening = tuple(f"My name is Ruth {name}, I need a refill." for name in (heard, "Alvarez"))
    chat = practice.call()
    assert f"I have Ruth {heard}." in hears(practice, chat, opening, RUTH[1])[0]
    assert hears(practice, chat, "Yes")[1] == is_verified


def test_a_birth_date_may_begin_with_its_year(practice):
    chat = practice.call("I need a refill", "Ruth Alvarez", "1948, the 14th of March")
    assert "Born March 14th, 1948." in chat.reply


def test_the_likeliest_valid_reading_is_taken_and_not_the_first(practice):
    dates = {"March fortieth, forty-eight": 0.5, "March fourteenth, forty-eight": 0.3}
    dates["March fourth, forty-eight"] = 0.2
    reply, _ = hears(practice, practice.call("I'd like to book a visit", "Ruth Alvarez"), dates)
    assert "Born March 14th, 1948." in reply


def test_a_name_that_is_a_guess_is_spelt_before_any_read_back(practice):
    guesses = dict.fromkeys(["Linda Wynn", "Linda Gwen", "Linda Newen", "Lynn Dunwin"], 0.25)
    reply, _ = hears(practice, practice.call("I'd like to book a visit"), guesses)
    assert reply == "Please spell the first name, and then the last name."


def test_a_whole_name_spelt_in_one_breath_is_whole_however_it_was_misheard(practice):
    chat = practice.call("I'd like to book a visit")
    reply, _ = hears(practice, chat, "Wind Wife", "November 2nd 1963", "No", "M-E-I-W-A-N-G")
    assert reply.startswith("I have Mei Wang.")


def test_after_a_no_the_less_sure_detail_changes_and_a_second_spelling_gets_a_hint(practice):
    chat = practice.call("I'd like to book a visit")
    names = {"U-T-H, A-L-V-A-R-E-Z": 0.6, "R-U-T-H, A-L-V-A-R-E-Z": 0.4}
    dates = {"March 14th 1948": 0.8, "March 4th 1948": 0.2}
    assert hears(practice, chat, names, dates, "No")[0].endswith("like B as in boy.")
    assert hears(practice, chat, names, dates)[0].startswith("I have Ruth Alvarez. Born March 14th")


def test_a_new_patient_who_spells_again_is_not_read_the_name_that_they_refused(practice):
    chat = practice.call("I'm a new patient, and I'd like to book a visit")
    names = {"D-A-V-I-D, P-E-T-R-O-S-Y-A-N": 0.85, "D-A-V-I-T-P-E-T-R-O-S-Y-A-N": 0.15}
    assert "David Petrosyan" in hears(practice, chat, names)[0]
    assert "Davit Petrosyan" in hears(practice, chat, "No", names)[0]


@pytest.mark.parametrize(
    ("answer", "name"), [("M-M-H-M-M.", "Ruth Alveras"), ("A-L-V-A-R-E-Z.", "Ruth Alvarez")]
)
def test_letters_at_the_read_back_change_the_name_unless_they_are_a_hum(practice, answer, name):
    chat = practice.call("I'd like to book a visit", "Ruth Alveras", RUTH[1])
    assert f"I have {name}." in hears(practice, chat, answer)[0]


def test_a_new_patient_may_spell_only_the_last_name_again(practice):
    chat = practice.call("I'm a new patient, and I'd like to book a visit")
    assert "Linda Nguyen" in hears(practice, chat, "Linda Win", "No", "N-G-U-Y-E-N.")[0]


def test_a_spelling_that_the_caller_refused_verifies_nobody(practice):
    chat = practice.call("I'd like to book a visit")
    names = {"R-U-T-H, A-L-V-A-R-E-Z": 0.8, "R-U-T-A, A-L-V-A-R-E-Z": 0.2}
    assert "Ruta Alvarez" in hears(practice, chat, names, RUTH[1], "No", names)[0]
    assert not hears(practice, chat, "Yes")[1]


def test_a_birth_date_that_is_a_guess_is_asked_for_once_more_with_the_keypad(practice):
    guesses = dict.fromkeys([f"March {day}, 1948" for day in (4, 14, 15, 16)], 0.25)
    chat = practice.call("I'd like to book a visit", "Ruth Alvarez")
    assert "keypad" in hears(practice, chat, guesses)[0]
    assert hears(practice, chat, guesses)[0].startswith("I have Ruth Alvarez.")


def test_a_plainly_heard_birth_date_is_kept_when_the_read_back_is_refused(practice):
    turns = ("Bruce Alvarez", "March 14th 1948", "No", "R-U-T-H, A-L-V-A-R-E-Z")
    reply, _ = hears(practice, practice.call("I'd like to book a visit"), *turns)
    assert reply.startswith("I have Ruth Alvarez. Born March 14th, 1948.")
