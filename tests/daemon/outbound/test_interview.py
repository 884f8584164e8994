"""From a person's greeting until goodbye."""

from datetime import timedelta

import pytest

from clinicline.daemon.dialogue.nlu.frame import Frame
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.telephony.leg import LegSignal
from tests.support.model_server import ModelServer, tool
from tests.support.virtual_outbound import CLAIM

GREETING = "Medical records, this is Dana."
FOUND = (GREETING, "Name and date of birth?", "Yes, she is established.")
REST = (
    "Labs and notes.",
    "In house.",
    "202-555-0177.",
    "Yes.",
    "Two weeks.",
    "Ask for me.",
    "Yes.",
)


def test_a_records_request_ends_in_a_structured_hand_off(outbound_with):
    outbound = outbound_with(outbound={"price_per_minute": 0.6})
    result = outbound.rings().says(*FOUND, *REST).result()
    assert result["confirmed"] == {
        "established": "yes",
        "records": "lab results, office notes",
        "handled_by": "in house",
        "send_to": "202-555-0177",
        "turnaround": "2 weeks",
    }
    assert result["unconfirmed"] == {"right_office": "yes", "contact": "Dana"}
    assert (result["outcome"], result["missing"]) == ("complete", [])
    assert result["next_step"].endswith("to 202-555-0177.")
    assert result["cost"] == pytest.approx(0.6 * sum(result["minutes"].values()), abs=0.02)
    (item,) = outbound.practice.queue
    assert (item["patient"], item["title"]) == (
        "Ruth Alvarez",
        "Records request, 202-555-0142: complete",
    )
    assert outbound.store.alerts() == []


def test_a_second_call_only_checks_what_is_remembered_and_takes_a_correction(outbound):
    outbound.rings().says(*FOUND, *REST).result()
    call = outbound.rings().says(*FOUND, "Imaging.", "Yes.", "Ask for Bo.", "No, it takes 5 days.")
    assert not [line for line in call.said if "How long" in line or "What fax" in line]
    assert call.says("Yes.").result()["confirmed"]["turnaround"] == "5 days"


def test_a_remembered_answer_that_was_not_checked_is_missing(outbound):
    outbound.rings().says(*FOUND, *REST).result()
    assert "send_to" in outbound.rings().says(*FOUND).hangs_up().result()["missing"]


def test_details_in_any_order_survive_a_transfer_and_are_not_asked_for(outbound):
    call = outbound.rings().says(*FOUND[:2], "She is established. It takes 3 days, all in house.")
    call.says("Let me transfer you.").music().says("This is Omar, how can I help?")
    assert call.reply.startswith("Hello, this is an automated assistant")
    call.says("Labs. Our fax is 202-555-0177.", "Right.", "Ask for Omar.", "Correct.")
    assert call.result()["outcome"] == "complete"
    assert not [line for line in call.said if "How long" in line or "third party?" in line]


def test_someone_who_comes_back_from_looking_is_not_greeted_again(outbound):
    call = outbound.rings().says(*FOUND[:2], "Hold on while I look.").music()
    assert call.says("Okay, yes, she is established.").reply == "Which records do you have?"


def test_a_value_is_confirmed_only_by_a_yes_to_its_whole_read_back(outbound):
    call = outbound.rings().says(*FOUND, *REST[:3], "Yes, no wait, it's 202-555-0178.")
    assert "202-555-0178. Is that right?" in call.reply
    call.says("No.")
    call.clause_s = 3
    call.says("It is 202-555-0179.", then_s=1.2).says(
        "Yes and so on and on, right, yes.", then_s=1.5
    )
    result = call.hangs_up().result()
    assert (result["outcome"], result["unconfirmed"]["send_to"]) == ("incomplete", "202-555-0179")


def test_a_number_is_gathered_across_a_pause(outbound):
    call = outbound.rings().says(*FOUND, *REST[:2]).says("202-555", then_s=1.5).says("0177.")
    assert "I have 202-555-0177" in call.reply


def test_identifiers_wait_for_a_request_and_for_the_right_office(outbound):
    call = outbound.rings(office="Lakeside").says("This is Bo, what is the patient's name?")
    assert call.reply.endswith("right place for medical records at Lakeside?")
    assert "Ruth" not in call.reply
    assert call.says("Yes.").reply == "The patient is Ruth Alvarez."
    call.says("Thanks, I already have her date of birth on the screen here.")
    assert "1948" not in str(call.said)


def test_only_what_the_task_allows_is_given(outbound):
    call = outbound.rings(member_id="XK4471902").says(GREETING, "Member ID?", "Social security?")
    assert call.said[1:] == ["I cannot give that."] * 2


@pytest.mark.parametrize(
    ("answers", "values"),
    [
        (["It paid $142.50.", "Yes.", "AB 12345.", "Yes.", "Yes."], {"amount": "142.50"}),
        (
            ["Denied due to timely filing. Your reference is AB12345.", "Yes.", "Yes."],
            {"denial_reason": "timely filing"},
        ),
    ],
)
def test_a_claims_status_decides_what_else_is_asked(outbound, answers, values):
    call = outbound.rings(**CLAIM).says("Claims, this is Jo.", "Member ID and date of service?")
    assert call.reply.endswith("X K 4 4, 7 1 9 0, 2. The date of service is November 2nd, 2026.")
    result = call.says(*answers).result()
    found = result["confirmed"] | result["unconfirmed"]
    assert found.items() >= (values | {"reference": "AB12345"}).items()
    assert (result["outcome"], len(found)) == ("complete", 4)


@pytest.mark.parametrize(
    ("replies", "ending"),
    [
        (["We don't take automated calls."], ("refused", "")),
        (["No, you have the wrong number."], ("wrong_office", "right_office")),
        (["No, this is billing.", "No, I can't."], ("wrong_office", "right_office")),
        (["Bananas."] * 3, ("incomplete", "not_told")),
        (["Hello?"] * 8, ("incomplete", "no_progress")),
    ],
)
def test_it_stops(outbound, replies, ending):
    call = outbound.rings().says("Hello?", *replies)
    assert (call.ending(), call.reply[-8:], call.far.hung_up) == (ending, "Goodbye.", True)
    assert "Ruth" not in str(call.said)


def test_a_person_who_falls_silent_is_asked_after_and_then_left(outbound):
    call = outbound.rings().says(*FOUND).wait(30)
    assert call.ending() == ("incomplete", "went_silent")
    assert "Is anyone there?" in call.said[-2]


def test_stop_calling_blocks_the_number(outbound):
    assert outbound.rings().says("Hello?", "Stop calling us.").ending() == (
        "refused",
        "do_not_call",
    )
    assert outbound.store.dials.number("202-555-0142")["blocked_by"] == "their own request"


def test_what_was_confirmed_is_not_asked_on_the_next_try(outbound):
    outbound.rings().says(*FOUND, *REST[:4]).hangs_up().result()
    outbound.later += timedelta(hours=1)
    call = outbound.next_call().says(*FOUND, *REST[:2], *REST[4:])
    result = call.result()
    assert (result["outcome"], result["confirmed"]["send_to"]) == ("complete", "202-555-0177")
    assert "0177" not in str(call.said)


def test_hold_for_me_rings_staff_and_joins_them(outbound):
    call = outbound.rings("hold", patient="").music().says("This is Jo, can I help you?")
    assert call.reply.endswith("while I connect you to our staff.")
    staff = call.legs[1]
    staff.signal(LegSignal.ANSWERED)
    call.wait(2)
    staff.key("1")
    call.wait(0.1).says("Hello there")
    assert any(pcm.any() for pcm in staff.written)
    staff.signal(LegSignal.CLOSED)
    assert (call.ending(), call.far.hung_up) == (("handed_to_staff", "reached_a_person"), True)
    assert "Hello there" not in str(call.record.transcript)


@pytest.mark.parametrize("press_to_accept", [True, False])
def test_voicemail_cannot_take_a_hand_off_and_the_task_is_left_for_staff(
    outbound_with, press_to_accept
):
    outbound = outbound_with(triage={"press_to_accept": press_to_accept}, outbound={"attempts": 1})
    call = outbound.rings("hold", patient="").says("This is Jo, can I help you?")
    voicemail = call.legs[1]
    voicemail.signal(LegSignal.ANSWERED)
    voicemail.key("5")
    call.wait(17)
    assert outbound.request_to_accept.tobytes() in b"".join(map(bytes, voicemail.written))
    assert "our staff cannot come to the phone" in call.reply
    assert (call.ending(), voicemail.hung_up) == (("incomplete", "no_staff"), True)
    assert [item["title"] for item in outbound.practice.queue] == [
        "Hold for me, 202-555-0142: incomplete"
    ]


def test_if_staff_do_not_answer_the_person_is_told(outbound):
    call = outbound.rings("hold", patient="").says("This is Jo, can I help you?").wait(21)
    assert "our staff cannot come to the phone" in call.reply
    assert call.ending() == ("incomplete", "no_staff")


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (tool("record_detail", value="202 555 0177"), "I have 202-555-0177. Is that right?"),
        (tool("record_detail", value="ask the doctor"), "Sorry, I did not catch that."),
        (tool("end_call", outcome="complete"), "Sorry, I did not catch that."),
    ],
)
def test_a_models_detail_is_validated_and_read_back(outbound_with, answer, reply):
    with ModelServer() as server:
        server.answer = answer
        outbound = outbound_with(cloud={"base_url": server.url, "model": "m", "timeout_s": 30})
        assert reply in outbound.rings().says(*FOUND, *REST[:2], "Mumble mumble.").reply
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "lines",
    [
        [GREETING, "I'm away from my desk. Please leave the patient's name and date of birth."],
        ["You have reached records. Please state the patient's name and date of birth after this."],
        [GREETING, "What is the name of your clinic?", "Can I have your last name?"],
        [GREETING, "Please don't give me the patient's name."],
        [GREETING, "Oh, you have the wrong office. What's the patient's name?"],
        ["Hello?", "What patient? This is a pizza shop."],
        [
            GREETING,
            "Let me transfer you.",
            "Gift shop, this is Al.",
            "Which patient? This is the shop.",
        ],
    ],
)
def test_the_patient_is_not_named(outbound, lines):
    assert "Ruth" not in str(outbound.rings().says(*lines).said)


def test_another_office_than_the_one_named_gets_no_identifier(outbound):
    call = outbound.rings(office="Northside Family Medicine")
    call.says("Thank you for calling Acme Finance. Please enter your date of birth.")
    call.says("Southside Family Medicine, medical records, this is Al.")
    call.says("Okay, this is Riverside Dental. Which patient?")
    assert (call.keys, "Ruth" in str(call.said)) == ("", False)


@pytest.mark.parametrize(
    ("replies", "is_confirmed"),
    [
        (["Yes, except the last digit is an eight."], False),
        (["The right one ends in 78."], False),
        (["Okay, so that's 0178 at the end."], False),
        (["Okay, can you repeat that?"], False),
        (["Good question."], False),
        (["Okay, hold on one second.", "Okay, I'm back."], False),
        (["What's your callback number?", "Okay."], False),
        (["Yes, 202-555-0177."], True),
        (["That's correct. It takes 10 days."], True),
        (["Mm-hmm."], True),
    ],
)
def test_only_a_plain_yes_confirms(outbound, replies, is_confirmed):
    result = outbound.rings().says(*FOUND, *REST[:3], *replies).hangs_up().result()
    assert ("send_to" in result["confirmed"]) == is_confirmed


def hears_only_yes(monkeypatch):
    monkeypatch.setattr(Utterance, "frame", Frame(answers={"yes": 1}))


@pytest.mark.parametrize(
    ("reply", "is_confirmed"),
    [
        ("Okay, I'm writing it down.", False),
        ("Good question.", False),
        ("Yes, the last digit is wrong.", False),
        ("Yeah, maybe.", False),
        ("That's not correct.", False),
        ("Mm-mm.", False),
        ("202-555-0177.", False),
        ("Mm-hmm.", True),
        ("Uh-huh.", True),
        ("Okay, thank you.", True),
        ("Right, 202-555-0177.", True),
    ],
)
def test_the_encoder_alone_confirms_nothing(outbound, monkeypatch, reply, is_confirmed):
    call = outbound.rings().says(*FOUND, *REST[:3])
    hears_only_yes(monkeypatch)
    assert ("send_to" in call.says(reply).hangs_up().result()["confirmed"]) == is_confirmed


@pytest.mark.parametrize(
    ("office", "reply"),
    [("Lakeside", "Okay, this is Riverside Dental."), ("", "No, sorry. Which patient?")],
)
def test_the_encoder_alone_names_no_patient(outbound, monkeypatch, office, reply):
    call = outbound.rings(office=office).says("This is Bo, what is the patient's name?")
    assert "right place" in call.reply
    hears_only_yes(monkeypatch)
    assert "Ruth" not in str(call.says(reply).said)


def test_a_task_is_not_complete_until_its_read_backs_are_agreed(outbound):
    call = outbound.rings(**CLAIM).says("Claims, this is Jo.", "It is pending.", "It's 884213.")
    assert call.hangs_up().ending() == ("incomplete", "they_hung_up")


@pytest.mark.parametrize(
    "line",
    [
        "I'll take her off the waiting list.",
        "I can't give you an exact date, it usually takes two weeks.",
        "We don't transfer records by email.",
        "Yes, except we don't have labs.",
    ],
)
def test_ordinary_talk_neither_ends_the_call_nor_holds_it(outbound, line):
    assert "?" in outbound.rings().says(*FOUND, line).reply


def test_a_person_is_introduced_to_though_an_advert_was_taken_for_one(outbound):
    call = outbound.rings().music().says("Hi, this is Pat.").music()
    call.says("Medical records, this is Dana, this call may be recorded.")
    assert [line[:27] for line in call.said] == ["Hello, this is an automated"] * 2


def test_an_item_is_given_up_after_its_tries_and_the_rest_are_still_asked(outbound):
    call = outbound.rings().says(*FOUND, *REST[:2], *["Yes, that's mumble mumble."] * 4)
    assert call.reply.endswith("How long does a request take?")


def test_a_misspelt_email_is_guessed_from_the_offices_name_and_then_as_heard(outbound):
    call = outbound.rings().says("Thank you for calling Riverband. Please hold.", *FOUND, *REST[:2])
    spelt = "R-E-Q-E-S-T-S-A-T. R-I-V-E-R-B-E-N-D dot work."
    result = call.says(spelt, f"No, it's {spelt}", "Yes.").hangs_up().result()
    assert result["confirmed"]["send_to"] == "requests@riverbend.org"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("And who is this concerning?", "The patient is Ruth Alvarez."),
        ("Who is this recording?", "The patient is Ruth Alvarez."),
        ("Member Iggy, please.", "The member ID is"),
        ("On what day was she seen?", "The date of service is"),
        ("Is this a recording?", "I am an automated assistant"),
        ("Do you have a pencil?", "Sorry, I did not catch that."),
    ],
)
def test_a_question_in_other_words_or_misheard(outbound, question, answer):
    assert outbound.rings(**CLAIM).says("Claims, this is Jo.", question).reply.startswith(answer)


def test_a_correction_that_cuts_a_read_back_short_still_counts(outbound):
    call = outbound.rings().says(*FOUND, *REST[:2])
    call.clause_s = 3
    call.says("202-555-0177.", then_s=1.5).says("No, I am sorry, it is 202-555-0178.")
    assert "I have 202-555-0178." in call.reply
