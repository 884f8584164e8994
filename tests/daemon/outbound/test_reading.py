"""What is parsed from one utterance: menu options, who is speaking, details and opening hours."""

from datetime import date

import pytest

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.outbound import details
from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.ivr_menus import options_in
from clinicline.daemon.outbound.machine_detection import FarEndState, MachineDetector
from clinicline.daemon.outbound.opening_hours import hours_in
from clinicline.daemon.settings.content.outbound import load_outbound_script

SCRIPT = load_outbound_script(None)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("For billing, press 1. For records, press two.", "1 billing; 2 records"),
        ("Thank you for calling press 1 for billing press 2 for records", "1 billing; 2 records"),
        (
            "Listen to the options. Press 1 for billing. To go back, press *.",
            "1 billing; * go back",
        ),
        ("To reach a room, press 1 for the lab. Press 2.", "1 reach a room; 2 the lab"),
        (
            "In an emergency, dial 911. Or dial nine one one. If you are a doctor, dial 3.",
            "3 you are a doctor",
        ),
        ("Press 1 if correct, or 2 to re-enter.", "1 correct; 2 re enter"),
        ("Press for for billing. Press to for records.", "4 billing; 2 records"),
        (
            "You can say billing, medical records, or pharmacy.",
            " billing;  medical records;  pharmacy",
        ),
        (
            "Press 3, 4, sales. Press 5-4 dispatch. Press 9-2 go back.",
            "3 sales; 5 dispatch; 9 go back",
        ),
        ("4 billing press 1 for the operator press 5.", "1 billing; 5 the operator"),
        ("Welcome. 2 pay a bill press 1 for records press 3", "1 pay a bill; 3 records"),
        ("Enter your NPI, then press pound.", ""),
    ],
)
def test_a_menus_options(text, options):
    assert "; ".join(f"{o.key} {o.label}" for o in options_in(text)) == options


@pytest.mark.parametrize(
    ("far_end", "text", "kind"),
    [
        ("hold", "Your call is important to us.", "hold"),
        ("hold", "Thank you for your patience.", "hold"),
        ("hold", "Hi, this is Joan from the clinic. Did you know that we offer flu shots?", "hold"),
        ("hold", "To leave a message, press 1, or stay on the line.", "hold"),
        ("hold", "Please have the member ID ready.", "hold"),
        ("hold", "Your call is imp. Records, this is Dana.", "human"),
        ("hold", "Thanks for holding, how can I help you?", "human"),
        ("hold", "Northside Health. This is nickel.", "human"),
        ("hold", "Hello?", "human"),
        ("ringing_a_desk", "Hi, this is Dana. I am away from my desk.", "voicemail"),
        ("ivr", "For billing, press 1. To leave a message, press 2.", "menu"),
        ("ivr", "Speak after the tone. When you have finished, press pound.", "voicemail"),
        ("ivr", "How can I help? In a few words, tell me why you are calling.", "prompt"),
        ("ivr", "The number you have dialed is not in service.", "out_of_service"),
        ("talking", "That fax is no longer in service.", "human"),
    ],
)
def test_who_is_speaking(far_end, text, kind):
    assert (
        MachineDetector(SCRIPT)
        .classify(RecognisedSpeech(text, 0, 2), FarEndState[far_end.upper()])
        .kind
        == kind
    )


def test_what_sounds_like_a_person_is_a_recording_if_it_repeats_or_music_follows():
    detector = MachineDetector(SCRIPT)
    words = "Spring is in the air"
    assert detector.classify(RecognisedSpeech(words, 0, 2), FarEndState.HOLD).kind == "human"
    before_music = detector.classify(
        RecognisedSpeech(words, 0, 2, music_follows=True), FarEndState.HOLD
    )
    assert before_music.kind == "hold"
    detector.remember(before_music)
    assert detector.classify(RecognisedSpeech(words, 30, 32), FarEndState.HOLD).kind == "hold"


@pytest.mark.parametrize(
    ("item", "text", "value"),
    [
        ("send_to", "It's two oh two, five five five, zero one four two.", "202-555-0142"),
        ("send_to", "Send it 2804-555-0188.", "804-555-0188"),
        ("send_to", "It's 555-0142.", None),
        ("send_to", "You can email it to him.desk@lake.example.", "him.desk@lake.example"),
        ("send_to", "Sure, it's R-O-I, at L-A-K-E, dot org.", "roi@lake.org"),
        ("turnaround", "About 325 business days.", "3-5 business days"),
        ("turnaround", "A couple of weeks.", "2 weeks"),
        ("amount", "We paid $1,204.50 on the 3rd.", "1204.50"),
        ("amount", "One hundred forty two dollars and five cents.", "142.05"),
        ("reference", "The reference number is SF 0 to 956 8.", "SF029568"),
        ("reference", "It's KS in King and as in Nancy. 3 4 1 3.", "KN3413"),
        ("reference", "OK, I have a call ID, AM7781.", "AM7781"),
        ("reference", "I don't have one.", None),
        ("status", "It has not been paid, it's still pending.", "pending"),
        ("handled_by", "We don't use a third party, we do it ourselves.", "in house"),
        ("records", "Labs and operative notes, but no imaging.", "lab results, operative reports"),
        ("established", "No, she is not a patient here.", "no"),
        ("denial_reason", "It denied as a duplicate clam.", "duplicate claim"),
        ("cause", "All right. I'm sorry about that. A van broke down.", "A van broke down"),
        ("cause", "Um, it was because of a flat tire.", "a flat tire"),
        ("expected", "It will be there on Thursday.", "2027-03-04"),
        ("contact", "Just ask for Denise.", "Denise"),
    ],
)
def test_a_detail(item, text, value):
    spec = SCRIPT.tasks.item[item]
    cues = SCRIPT.cues(text)
    assert details.parse(item, spec, cues, date(2027, 3, 1), asked=True) == value


@pytest.mark.parametrize(
    ("text", "friday"),
    [
        ("We are open Monday through Friday, 8AM-5PM.", "8:00-17:00"),
        ("Our hours are 8.30 a.m. to 4:30 p.m., weekdays.", "8:30-16:30"),
        ("Monday to Thursday, nine to five.", None),
        ("Monday to Friday, 8 to 12 and 1 to 5.", None),
    ],
)
def test_opening_hours(text, friday):
    assert hours_in(text).get("fri") == friday


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("this is an automated assistant calling", "this is Sam calling", 'must say "automated"'),
        ("Please call our office.", "It is about {value}.", "say.voicemail: {value} stands for"),
        ('"right_office", "status"', '"status"', 'begin with "right_office"'),
        ('"turnaround", "contact"', '"turnaround", "mood"', "no [item.mood]"),
    ],
)
def test_a_bad_task_file_is_refused_with_its_place(tmp_path, old, new, message):
    (tmp_path / "tasks.toml").write_text((SHIPPED / "tasks.toml").read_text().replace(old, new))
    with pytest.raises(ConfigError, match=r"tasks\.toml") as refusal:
        load_outbound_script(tmp_path)
    assert message in str(refusal.value)
