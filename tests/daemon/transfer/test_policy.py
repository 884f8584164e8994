import itertools

from clinicline.daemon.transfer.policy import TABLE, Action, CallState, Kind


def test_no_cell_is_empty():
    for state, kind in itertools.product(CallState, Kind):
        assert isinstance(TABLE[state][kind], Action)


def test_an_emergency_never_waits_and_never_passes_unnoticed():
    taken = {row[Kind.EMERGENCY] for row in TABLE.values()}
    assert taken == {Action.TRANSFER, Action.UPDATE, Action.ASK_DESK, Action.ALERT}


def test_a_symptom_rides_only_on_a_transfer_to_a_nurse():
    for state, row in TABLE.items():
        for kind in set(Kind) - {Kind.ROUTINE}:
            if row[kind] is Action.JOIN:
                assert state in (CallState.RINGING_NURSE, CallState.REFERRING_NURSE)


def test_a_finding_waits_without_an_alert_only_for_the_safety_question():
    assert [state for state, row in TABLE.items() if Action.WAIT in row.values()] == [
        CallState.ASKING
    ]
