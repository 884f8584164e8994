from clinicline.daemon.telephony.playback import Playback
from clinicline.dsp.audio import RATE, silence
from tests.support.virtual import FakeLeg


def seconds_written(leg):
    return sum(map(len, leg.written)) / RATE


def test_playback_stays_400_ms_ahead_and_knows_when_it_ends():
    playback = Playback(leg := FakeLeg())
    playback.play(silence(1), 0)
    assert seconds_written(leg) == 0.4
    for tick in range(50):
        playback.tick(tick / 50)
    assert seconds_written(leg) == 1
    assert playback.is_playing(0.99) is True
    assert playback.is_playing(1.01) is False


def test_a_burst_of_relayed_audio_does_not_become_a_standing_delay():
    playback = Playback(leg := FakeLeg())
    for _ in range(100):
        playback.relay(silence(0.02), 0)
    assert seconds_written(leg) < 0.25
