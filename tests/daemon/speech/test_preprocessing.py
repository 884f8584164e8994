import numpy as np
import pytest

from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.dsp.audio import FRAME_S, RATE, silence
from tests.support import rtp
from tests.support.audio import baudot, frames, hold_music, mix, noise, recorded_prompts, speech

QUESTION = "Is there any pain, pressure or tightness in the chest right now?"


def speech_heard(pcm, played=None):
    hearing = AudioPreprocessor()
    heard = [silence(0)]
    if played is not None:
        hearing.expect_echo(played, 0)
    for count, frame in enumerate(frames(pcm), 1):
        heard += hearing.speech_in(frame, count * FRAME_S)
    return np.concatenate(heard), hearing


def echo_of(pcm, delay_s, gain):
    coloured = np.convolve(pcm, [0.2, 0.6, 0.3, -0.1])[: len(pcm)] * gain
    sent = np.concatenate([silence(delay_s), coloured.astype(np.int16)])
    return rtp.decode(rtp.encode(sent, rtp.PCMU), rtp.PCMU)


@pytest.mark.parametrize(("delay_s", "gain"), [(0.03, 1), (0.213, 0.3), (0.7, 0.1)])
def test_the_agents_echo_is_not_speech(delay_s, gain):
    played = speech(QUESTION, "slt")
    echo = echo_of(played, delay_s, gain)
    assert len(speech_heard(echo)[0]) > 0.8 * len(played)
    assert len(speech_heard(echo, played)[0]) == 0


@pytest.mark.parametrize("jump_s", [0.02, 0.14, -0.1])
def test_nor_is_it_when_a_jitter_buffer_moves_the_delay_in_mid_word(jump_s):
    played = speech(QUESTION, "slt")
    at = round(1.6 * RATE)
    before = echo_of(played, 0.2, 0.5)
    after = echo_of(played, 0.2 + jump_s, 0.5)
    assert len(speech_heard(np.concatenate([before[:at], after[at:]]), played)[0]) == 0


@pytest.mark.parametrize("gain", [0, 0.5])
def test_a_caller_who_talks_over_the_agent_is_still_understood(checker, gain):
    played = speech(QUESTION, "slt")
    caller = np.concatenate([silence(0.7), speech("My husband is not breathing")])
    heard, _ = speech_heard(mix(caller, echo_of(played, 0.15, gain)), played)
    verdict = checker.check_audio(heard)
    assert verdict["rule"] == "breathing"
    assert "chest" not in verdict["transcript"]


@pytest.mark.parametrize("voice", ["slt", "rms", "awb"])
def test_a_short_word_out_of_dead_silence_is_heard(voice):
    for word in ("eight", "six", "yep", "no"):
        assert len(speech_heard(np.concatenate([silence(1), speech(word, voice)]))[0])


def test_a_text_telephone_is_told_from_speech_and_music():
    assert speech_heard(baudot())[1].tty
    for pcm in (recorded_prompts()["demo-congrats"], *(track[:160_000] for track in hold_music())):
        assert not speech_heard(pcm)[1].tty


def is_noisy(pcm):
    hearing = AudioPreprocessor()
    for count, frame in enumerate(frames(pcm)):
        hearing.speech_in(frame, count * FRAME_S)
    return hearing.noise.lasted_since(-1)


def test_a_voice_under_music_is_known_to_be_drowned_and_a_clear_one_is_not():
    said = speech("I think I am having a heart attack", "slt") // 4
    assert not is_noisy(mix(said, noise(4, rms=60)))
    pieces = (music[40 * RATE :][: len(said)] for music in hold_music())
    louder = ((music * (2.5 * said.std() / music.std())).astype(np.int16) for music in pieces)
    # One of the five has gaps, through which the voice is clear.
    assert sum(is_noisy(mix(said, music)) for music in louder) >= 4
