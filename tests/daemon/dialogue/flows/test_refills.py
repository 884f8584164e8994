import pytest

from tests.support.chat import RUTH

ROBERT = ("Robert Kowalski", "January 30th, 1939", "Yes")


def test_several_drugs_a_supply_and_a_pharmacy_are_one_request(practice):
    opening = "I need my lisinopril and metformin refilled, ninety days, at the CVS on Oak Street"
    chat = practice.call(opening, *RUTH)
    assert "lisinopril and metformin, for 90 days, sent to " in chat.reply
    (note,) = chat.say("Yes").notes
    fields = note.summary["fields"]
    assert (fields["medication"], fields["supply"]) == ("lisinopril and metformin", "90 days")
    assert "CVS on Oak Street" in fields["pharmacy"]


def test_what_is_added_later_is_read_back_and_replaces_the_request(practice):
    chat = practice.call("I need a refill of lisinopril", *RUTH, "Yes")
    assert "Walgreens" in chat.say("Can you send it to Walgreens instead?").reply
    chat.say("Yes", "Oh, and I need my metformin refilled too", "Yes")
    assert len({note.id for note in chat.notes}) == 1
    fields = chat.notes[-1].summary["fields"]
    assert (fields["medication"], fields["pharmacy"]) == ("lisinopril and metformin", "Walgreens")
    filed = len(chat.notes)
    assert "sent to Walgreens" in chat.say("And you got the new pharmacy, right?").reply
    assert (len(chat.notes), chat.asking) == (filed, "anything_else")


def test_a_correction_replaces_the_drug(practice):
    chat = practice.call("I need a refill of lisinopril", *RUTH, "No, the metformin", "Yes")
    assert chat.notes[0].summary["fields"] == {"medication": "metformin"}


def test_lay_words_are_read_back_as_the_drug_on_the_list(practice):
    assert "of lisinopril." in practice.call("I need more of my blood pressure pills", *RUTH).reply


def test_being_out_is_urgent(practice):
    chat = practice.call("I'm completely out of my omeprazole", *RUTH, "Yes")
    assert (chat.notes[0].summary["urgent"], chat.outcome) == (True, None)
    assert "two working days" not in chat.reply


def test_being_out_of_a_high_alert_drug_goes_to_the_nurse(practice):
    chat = practice.call("I need a refill of warfarin, I have none left", *ROBERT, "Yes")
    assert chat.outcome == "nurse_transfer"
    assert chat.event("request")["reason"] == "refill"


@pytest.mark.parametrize(
    ("policy", "filed", "then"),
    [
        ("request", "lisinopril and zolpidem", "anything_else"),
        ("visit", "lisinopril", "date"),
        ("nurse", "lisinopril and zolpidem", "nurse_transfer"),
    ],
)
def test_a_controlled_drug_follows_the_clinics_policy(practice_with, policy, filed, then):
    practice = practice_with(practice={"controlled_refills": policy})
    chat = practice.call("I need refills of lisinopril and Ambien", *RUTH, "Yes")
    fields = chat.notes[0].summary["fields"]
    assert (fields["medication"], fields["controlled"]) == (filed, "zolpidem")
    assert (chat.outcome or chat.asking) == then


@pytest.mark.parametrize(
    ("said", "filed"),
    [
        ("Sprintec", "ethinyl estradiol norgestimate"),
        ("Entresto", "sacubitril valsartan"),
        ("Vitamin B12", "cyanocobalamin"),
    ],
)
def test_a_combined_drug_is_not_taken_for_one_of_its_parts(practice, said, filed):
    chat = practice.call("I need a refill", *RUTH, said)
    assert said.split()[-1] in chat.reply
    assert chat.say("Yes").notes[0].summary["fields"]["medication"] == filed
