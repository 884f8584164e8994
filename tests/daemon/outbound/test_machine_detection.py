"""Telling a person from an IVR, a hold announcement or voicemail."""

import pytest

from clinicline.daemon.outbound.call_progress import RecognisedSpeech
from clinicline.daemon.outbound.machine_detection import FarEndState, MachineDetector
from clinicline.daemon.settings.content.outbound import load_outbound_script

SCRIPT = load_outbound_script(None)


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
