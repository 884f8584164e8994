import itertools

from clinicline.daemon.transfer.policy import TABLE, CallPhase, FindingKind, TransferAction


def test_no_cell_is_empty():
    for state, kind in itertools.product(CallPhase, FindingKind):
        assert isinstance(TABLE[state][kind], TransferAction)


def test_an_emergency_never_waits_and_never_passes_unnoticed():
    taken = {row[FindingKind.EMERGENCY] for row in TABLE.values()}
    assert taken == {
        TransferAction.TRANSFER,
        TransferAction.UPDATE,
        TransferAction.ASK_DESK,
        TransferAction.ALERT,
    }


def test_a_symptom_rides_only_on_a_transfer_to_a_nurse():
    for state, row in TABLE.items():
        for kind in set(FindingKind) - {FindingKind.ROUTINE}:
            if row[kind] is TransferAction.JOIN:
                assert state in (CallPhase.RINGING_NURSE, CallPhase.REFERRING_NURSE)


def test_a_finding_waits_without_an_alert_only_for_the_safety_question():
    assert [state for state, row in TABLE.items() if TransferAction.WAIT in row.values()] == [
        CallPhase.ASKING
    ]
