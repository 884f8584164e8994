import contextlib
from datetime import UTC, datetime

import pytest

from clinicline.daemon.records.spool import RESERVE, SpoolWriter, take_reserved
from clinicline.daemon.records.types import AlertRecord, CallRecord
from clinicline.daemon.runtime.reserve import COPY_BYTES, Reserve
from clinicline.daemon.store.store import Store
from tests.support.disk import small_disk
from tests.support.sipp import until

NOW = datetime.now(UTC)


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "state") as mounted:
        yield mounted


def call(call_id, **fields):
    empty = {"caller": "", "config_digest": "", "events": [], "transcript": []}
    return CallRecord(id=call_id, revision=1, started_at=NOW, **empty | fields)


def alert():
    return AlertRecord(call_id="a", kind="emergency", reason="heard", raised_at=NOW, caller="")


def filled(disk):
    writer = SpoolWriter(disk.path)
    until((disk.path / RESERVE).exists, "the reserve")
    disk.fill()
    return writer


@pytest.mark.parametrize("torn", [0, COPY_BYTES])
def test_a_write_that_is_cut_short_leaves_the_other_copy(tmp_path, torn):
    with contextlib.closing(Reserve(path := tmp_path / "r")) as reserve:
        reserve.write([b"one", b"two"])
    with path.open("r+b") as file:
        file.seek(torn + 13)
        file.write(b"??")
    assert Reserve(path).take() == [b"one", b"two"]


def test_a_command_leaves_a_running_daemons_reserve_alone(tmp_path):
    (daemons := Reserve(tmp_path / "r")).write([b"one"])
    assert Reserve(tmp_path / "r").borrow() == []
    daemons.close()
    assert Reserve(tmp_path / "r").borrow() == [b"one"]


@pytest.mark.parametrize("by_a_command", [False, True])
def test_records_outlive_restarts_on_a_full_disk_and_are_then_stored(disk, by_a_command):
    writer = filled(disk)
    writer.put(call("a"))
    writer.put(alert())
    assert (writer.close(), SpoolWriter(disk.path).close()) == (0, 0)
    disk.make_room()
    store = Store(disk.path)
    if by_a_command:
        take_reserved(disk.path, store.save)
    else:
        SpoolWriter(disk.path).close()
        store.take_in_spool()
    assert len(store.call("a")["alerts"]) == 1
    assert b"emergency" not in (disk.path / RESERVE).read_bytes()


def test_what_does_not_fit_is_counted_as_lost_and_is_never_the_alert(disk):
    writer = filled(disk)
    for number in range(3):
        writer.put(call(str(number), caller="5" * (COPY_BYTES * 2 // 5)))
    writer.put(alert())
    assert writer.close() == 1
    kept = []
    take_reserved(disk.path, kept.append)
    assert [record.record for record in kept] == ["alert", "call", "call"]


def test_with_no_room_even_for_the_reserve_the_loss_is_counted(disk):
    disk.fill()
    (writer := SpoolWriter(disk.path)).put(alert())
    assert writer.close() == 1
