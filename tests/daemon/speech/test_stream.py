from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from clinicline.daemon.speech.asr_pool import next_client
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.stitch import stitch
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, silence
from clinicline.models.hypothesis import Hypothesis, Steer, Transcript

FAST = Lane.FAST


def talk(stream, start_s, seconds):
    for n in range(round(seconds / FRAME_S)):
        now = start_s + (n + 1) * FRAME_S
        stream.add([silence(FRAME_S)], now)
        yield now


def pause(stream, start_s, seconds=0.3):
    for n in range(round(seconds / FRAME_S)):
        stream.add([silence(FRAME_S)], start_s + (n + 1) * FRAME_S, voiced=False)


def talked(start_s, seconds):
    stream = SpeechStream(0.25)
    list(talk(stream, start_s, seconds))
    return stream


def test_a_pass_is_due_about_every_250_ms_and_never_overfills_the_window():
    stream = SpeechStream(0.25)
    passes = []
    for now in talk(stream, 0, 30):
        if request := stream.backlog.request(FAST, now):
            stream.accept(request, Transcript("words"))
            passes.append(now)
            assert len(request.pcm) <= 4.2 * RATE
            assert request.newest_audio == now
    assert {round(b - a, 2) for a, b in zip(passes, passes[1:], strict=False)} == {0.24}  # noqa: RUF007


def test_under_load_one_pass_takes_all_the_audio_that_has_waited():
    stream = talked(0, 3)
    assert len(stream.backlog.request(FAST, 3).pcm) == 150 * FRAME
    assert stream.backlog.request(FAST, 3) is None


def test_a_pass_that_is_never_answered_is_asked_for_again():
    stream = talked(0, 1)
    stream.backlog.request(FAST, 1.1)
    assert stream.backlog.request(FAST, 1.5) is None
    stream.accept(stream.backlog.request(FAST, 1.9), Transcript("yes"))
    assert (stream.backlog.request(FAST, 9), stream.backlog.unheard_s(9)) == (None, 0)


def test_a_late_result_does_not_replace_a_fuller_one():
    stream = talked(0, 1)
    slow = stream.backlog.request(FAST, 1)
    list(talk(stream, 1, 1))
    stream.accept(stream.backlog.request(FAST, 2), Transcript("one two"))
    stream.accept(slow, Transcript("one"))
    assert stream.turns[0].text == "one two"


def test_a_piece_cut_from_running_speech_is_heard_after_a_silence():
    stream = SpeechStream(0.25)
    sound = silence(FRAME_S) + 1000
    for n in range(300):
        stream.add([sound], n * FRAME_S)
    first, second = (stream.backlog.request(FAST, 6).pcm for _ in range(2))
    assert (first.nonzero()[0][0], second.nonzero()[0][0]) == (0, 0.16 * RATE)


def test_words_that_a_later_pass_skips_stay_in_the_transcript():
    stream = talked(0, 4.1)
    stream.accept(
        stream.backlog.request(FAST, 4.1), Transcript("I rang about my visit this afternoon")
    )
    said = "this afternoon but the truth is I want to kill myself"
    for start, text in enumerate((said, "I did", "I did not know")):
        *_, now = talk(stream, 4.1 + start / 2, 0.5)
        stream.accept(stream.backlog.request(FAST, now), Transcript(text))
    assert stream.turns[0].text == f"I rang about my visit {said} I did not know"


def test_the_second_model_has_the_last_word_in_the_transcript():
    stream = talked(0, 1)
    pause(stream, 1)
    stream.accept(stream.backlog.request(Lane.SECOND, 2), Transcript("lisinopril"))
    stream.accept(stream.backlog.request(FAST, 2), Transcript("listen April"))
    assert stream.turns[0].text == "lisinopril"


def test_calls_are_served_by_priority_and_then_by_who_has_waited_longest():
    late, early, yielding = (
        SimpleNamespace(stream=talked(start, 1), priority=priority, guarded=nullcontext)
        for start, priority in ((2, 0), (1, 0), (0, 1))
    )
    for expected in (early, late, yielding):
        assert next_client([late, early, yielding], FAST, 4) is expected
        expected.stream.backlog.request(FAST, 4)


@pytest.mark.parametrize(
    ("earlier", "later", "whole"),
    [
        (
            "I took it on Monday and the",
            "on Monday, and then I slept",
            "I took it on Monday and then I slept",
        ),
        (
            "we drove to the old far.",
            "Move to the old farm today",
            "we drove to the old farm today",
        ),
        ("the cat sat down", "now for the news", "the cat sat down now for the news"),
        (
            "the truth is that I want to I did not know",
            "is that I want to kill myself. I did not know who",
            "the truth is that I want to kill myself. I did not know who",
        ),
        ("M-E-I, W-A-N", "W-A-N-G.", "M-E-I, W-A-N-G."),
        ("It's G-O-L-D-B", "O-L-D-B-E-R-G, an X-ray", "It's G-O-L-D-B-E-R-G, an X-ray"),
        ("R-U-T-H-A-L-V-A-R-E-Z.", "A-R-E-Z", "R-U-T-H-A-L-V-A-R-E-Z"),
        ("M-A-R-I-A, M-A-R", "M-A-R-I-N-O", "M-A-R-I-A, M-A-R-I-N-O"),
        ("G-A-R-C-I-A", "Choking, I need help", "G-A-R-C-I-A Choking, I need help"),
        ("", "hello", "hello"),
        ("hello", "", "hello"),
    ],
)
def test_stitching_drops_the_overlap_and_nothing_else(earlier, later, whole):
    assert stitch(earlier, later) == whole


def test_a_dialogue_cannot_cut_up_unbroken_speech():
    stream = SpeechStream(0.25)
    for count in range(50):
        stream.end_turn()
        stream.add([silence(FRAME_S)], count * FRAME_S)
    assert len(stream.turns) == 1
    stream.add([silence(FRAME_S)], 1.2)
    assert len(stream.turns) == 2


def test_the_second_model_hears_nothing_until_a_pause_and_then_hears_it_once():
    stream = talked(0, 3)
    assert stream.backlog.request(Lane.SECOND, 3) is None
    pause(stream, 3)
    stream.accept(stream.backlog.request(Lane.SECOND, 3.3), Transcript("five five five"))
    assert stream.backlog.request(Lane.SECOND, 9) is None


def test_segments_cover_a_long_turn_once_each_so_repeats_are_kept():
    stream = SpeechStream(0.25)
    stream.backlog.steer = Steer("Number?")
    requests = []
    for start in (0, 4.3):
        list(talk(stream, start, 4))
        pause(stream, start + 4)
        requests.append(stream.backlog.request(Lane.SECOND, start + 4.3))
        stream.accept(requests[-1], Transcript("five five five"))
    assert sum(len(request.pcm) for request in requests) / RATE == pytest.approx(8.32)
    assert [request.steer.prompt for request in requests] == ["Number?", "Number? five five five"]
    assert stream.turns[0].text == "five five five five five five"


def test_speech_with_no_pause_is_still_cut_into_segments_of_bounded_length():
    stream = SpeechStream(0.25)
    lengths = []
    for now in talk(stream, 0, 60):
        if request := stream.backlog.request(Lane.SECOND, now):
            stream.accept(request, Transcript("words"))
            lengths.append(len(request.pcm) / RATE)
    assert len(lengths) >= 5
    assert max(lengths) <= 11


@pytest.mark.parametrize(("is_a_name", "segments"), [(False, 2), (True, 1)])
def test_a_long_answer_is_cut_at_a_pause_unless_it_may_be_a_spelling(is_a_name, segments):
    stream = SpeechStream(0.25)
    stream.backlog.steer = Steer("Name?", may_spell_a_name=is_a_name)
    list(talk(stream, 0, 4))
    pause(stream, 4)
    list(talk(stream, 4.3, 1))
    assert len(stream.turns[0].segments) == segments


def heard_by_both(fast, second):
    stream = talked(0, 2)
    pause(stream, 2)
    stream.accept(stream.backlog.request(FAST, 3), fast)
    stream.accept(stream.backlog.request(Lane.SECOND, 3), second)
    return stream


def test_the_fast_models_agreement_decides_between_close_hypotheses():
    close = (Hypothesis("Linba", 0.52), Hypothesis("Linda", 0.48))
    stream = heard_by_both(Transcript("Linda"), Transcript("Linba", hypotheses=close))
    readings = stream.readings(stream.turns)
    assert [each.text for each in readings.hypotheses] == ["Linda", "Linba"]
    assert readings.is_final


@pytest.mark.parametrize(("no", "texts"), [(0.08, ["Yes."]), (0.2, ["Yes.", "No."])])
def test_a_word_that_both_models_heard_sheds_only_a_faint_rival(no, texts):
    rivals = (Hypothesis("Yes.", 1 - no), Hypothesis("No.", no))
    stream = heard_by_both(Transcript("Yes."), Transcript("Yes.", hypotheses=rivals))
    assert [each.text for each in stream.readings(stream.turns).hypotheses] == texts


def test_the_fast_models_no_stays_a_reading_however_little_the_other_makes_of_it():
    rivals = (Hypothesis("Yes.", 0.99), Hypothesis("No.", 0.01))
    stream = heard_by_both(Transcript("No."), Transcript("Yes.", hypotheses=rivals))
    assert [each.text for each in stream.readings(stream.turns).hypotheses] == ["Yes.", "No."]


def test_the_fast_models_words_alone_are_not_sure():
    stream = talked(0, 2)
    pause(stream, 2)
    stream.accept(stream.backlog.request(FAST, 3), Transcript("Metformin."))
    assert stream.readings(stream.turns).hypotheses == (Hypothesis("Metformin.", 0.7),)


def test_a_second_pass_that_stops_early_does_not_lose_the_words():
    stream = heard_by_both(Transcript("I cannot feel my left arm"), Transcript("I"))
    assert stream.turns[0].text == "I cannot feel my left arm"


@pytest.mark.parametrize(("doubtful", "kept"), [(False, "Yes."), (True, "")])
def test_an_empty_second_pass_erases_only_a_doubtful_scrap(doubtful, kept):
    stream = heard_by_both(Transcript("Yes.", may_be_foreign=doubtful), Transcript(""))
    assert stream.turns[0].text == kept


def test_a_spelt_name_is_not_taken_for_a_pass_that_stopped_early():
    stream = heard_by_both(Transcript("Any other one?"), Transcript("N-E-L-S-O-N."))
    assert stream.turns[0].text == "N-E-L-S-O-N."


@pytest.mark.parametrize("in_doubt", [False, True])
def test_the_multilingual_model_hears_only_what_made_little_sense(in_doubt):
    stream = heard_by_both(Transcript("no way doe", may_be_foreign=in_doubt), Transcript("no"))
    request = stream.backlog.request(Lane.LANGUAGE, 3)
    assert (request is not None, stream.backlog.is_pending) == (in_doubt, in_doubt)
    if request:
        stream.accept(request, Transcript("no puedo respirar", language="es"))
        assert (stream.language, stream.turns[0].text) == ("es", "no puedo respirar")
