"""The order of synthesis, with a stand-in for the worker process."""

from types import SimpleNamespace

import pytest

from clinicline.daemon.runtime.futures import has_failed
from clinicline.daemon.speech import tts_pool
from clinicline.dsp.audio import silence


class Worker:
    def __init__(self, kind, module, setup, on_audio):
        self.ready = True
        self.asked = []
        self.child = SimpleNamespace(send=self.asked.append)
        self.answer = on_audio


@pytest.fixture
def pool(shipped, monkeypatch):
    monkeypatch.setattr(tts_pool, "Supervisor", Worker)
    return tts_pool.TtsPool(shipped.settings)


def test_cancelled_text_is_skipped_and_audio_that_was_under_way_is_kept(pool):
    under_way = pool.speak("One.", False, 0)
    waiting = pool.speak("Two.", False, 1)
    pool.speak("Three.", False, 2)
    under_way.cancel()
    waiting.cancel()
    audio = silence(1)
    pool.supervisor.answer(audio)
    assert pool.speak("One.", False, 0).result(0) is audio
    assert pool.supervisor.asked == [("One.", False), ("Three.", False)]


def test_only_the_text_that_was_under_way_fails_when_the_worker_dies(pool):
    under_way = pool.speak("One.", False, 0)
    waiting = pool.speak("Two.", False, 1)
    pool.supervisor.ready = False
    pool.tick(0)
    assert has_failed(under_way)
    assert not waiting.done()
