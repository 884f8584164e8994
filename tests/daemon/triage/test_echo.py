import pytest

from clinicline.daemon.triage.echo import without_echo


@pytest.mark.parametrize(
    ("heard", "left"),
    [
        ("are you having chest pain", ""),
        ("Are you having chest pane right now? Yes.", "Yes."),
        ("are you having help me chest pain right now", "help me"),
        ("Are you having chest pain right now? I have chest pain", "I have chest pain"),
        ("I'm having chest pain", "I'm having chest pain"),
        ("I'm having chest pain right now", "I'm having chest pain right now"),
    ],
)
def test_echo_is_removed_and_the_caller_is_not(heard, left):
    assert without_echo(heard, "Are you having chest pain right now?") == left
