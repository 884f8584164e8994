"""Backups, retention, export and erasure, on both databases."""

import contextlib
import io
import json
import os
import wave
import zipfile
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from clinicline.daemon.back_office.retention import sweep
from clinicline.daemon.call.recorder import AudioWriter
from clinicline.daemon.call.recording_files import AudioError, Seal, audio_file
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.secrets import make_recording_key
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import AUDIT, METADATA
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.support.chat import JAMES, RUTH

SOUND = bytes(range(256)) * 50


class Site:
    def __init__(self, folder, url):
        write_config_folder(folder, demo=True)
        make_recording_key(folder)
        (folder / "secrets" / "store.url").write_text(url + "\n")
        self.folder = folder
        self.url = url
        self.settings = load_settings(folder)
        self.state = self.settings.state.dir

    def run(self, *arguments, stdin=None):
        command = ["--config", *map(str, (self.folder, *arguments))]
        return CliRunner().invoke(main, command, stdin, catch_exceptions=False)

    def store(self):
        return contextlib.closing(Store(self.state, self.settings))

    def rows(self):
        with self.store() as store, reading(store.engine) as connection:
            tables = (table for table in METADATA.sorted_tables if table is not AUDIT)
            return sorted(repr(row) for t in tables for row in connection.execute(select(t)))

    def everything(self):
        files = (path.read_bytes() for path in self.state.rglob("*") if path.is_file())
        return (b"".join(files).decode("latin-1") + "".join(self.rows())).lower()

    def sweep(self, days_on, **retention):
        keep = self.settings.retention.model_copy(update=retention)
        settings = self.settings.model_copy(update={"retention": keep})
        with self.store() as store:
            list(sweep(store, settings, datetime.now(UTC) + timedelta(days_on)))

    def recordings(self):
        return {path.stem for path in (self.state / "audio").iterdir()}


@pytest.fixture
def site(tmp_path, database_url, practice_with):
    """Ruth has booked, and James is waiting for a refill."""
    site = Site(tmp_path / "clinic", database_url)
    site.state.mkdir(0o700)
    practice = practice_with(site.state, store={"url": database_url})
    booking = ("I'd like to book a visit", *RUTH, "My bunion", "Thursday at 10", "Yes", "No")
    refill = ("I need a refill of amlodipine", *JAMES, "Yes", "No")
    site.ruth, site.james = (
        practice.call(*lines).call.state.call_id for lines in (booking, refill)
    )
    for item in practice.queue:
        if item["call_id"] == site.ruth:
            practice.store.acknowledge(item["id"], "joy")
    practice.store.close()
    writer = AudioWriter(site.state, site.settings.calls.recording_key)
    for call_id in (site.ruth, site.james) * 2:
        writer.put(call_id, SOUND)
    writer.close()
    return site


def test_an_export_has_all_of_one_patient_and_nothing_of_another(site, tmp_path):
    assert site.run("patients", "export", "demo-ruth", tmp_path / "ruth.zip").exit_code == 0
    with zipfile.ZipFile(tmp_path / "ruth.zip") as archive:
        assert archive.namelist() == ["record.json", f"audio/{site.ruth}.wav"]
        text, audio = map(archive.read, archive.namelist())
    record = json.loads(text)
    assert record["appointments"][0]["starts_at"] == "2027-03-04T10:00:00.000"
    assert (len(record["medications"]), [c["id"] for c in record["calls"]]) == (4, [site.ruth])
    assert b"bunion" in text
    assert b"Carter" not in text
    with wave.open(io.BytesIO(audio)) as recording:
        assert recording.readframes(99_999) == SOUND * 2
    assert site.run("patients", "export", "demo-ruth", tmp_path / "ruth.zip").exit_code == 2
    assert site.run("patients", "export", "nobody", tmp_path / "nobody.zip").exit_code == 2


def test_erasing_a_patient_leaves_no_byte_of_them_and_all_of_another(site):
    theirs = ("bunion", "maria.alvarez", "2025550110", "ruth alvarez")
    (site.state / "spool").mkdir(exist_ok=True)
    (site.state / "spool" / "call.partial").write_text(f'{{"id": "{site.ruth}", "bunion')
    assert site.run("patients", "erase", "demo-ruth", stdin="n\n").exit_code == 1
    assert [detail for detail in theirs if detail not in site.everything()] == []
    james = [row for row in site.rows() if "james" in row.lower()]
    assert site.run("patients", "erase", "demo-ruth", "--yes").exit_code == 0
    assert [detail for detail in theirs if detail in site.everything()] == []
    assert [row for row in site.rows() if "james" in row.lower()] == james
    assert site.recordings() == {site.james}
    assert "erased a patient" in site.run("audit").stdout
    with site.store() as store:
        store.outbox.add(OutboxAction("late", site.ruth, "note", {"text": "bunion"}))
    site.sweep(0)
    assert "bunion" not in site.everything()


def test_a_call_that_may_be_anothers_is_erased_only_when_it_is_named(site, practice_with):
    practice = practice_with(site.state, store={"url": site.url})
    call_id = practice.call("This is Ruth Alvarez and I have chest pain").call.state.call_id
    practice.store.close()
    assert f"add --call {call_id}" in site.run("patients", "erase", "demo-ruth", "--yes").stdout
    assert site.run("calls", "show", call_id).exit_code == 0
    assert site.run("patients", "erase", "demo-ruth", "--yes", "--call", call_id).exit_code == 0
    assert "ruth alvarez" not in site.everything()


def test_retention_deletes_what_is_old_unless_somebody_must_still_act_on_it(site):
    site.sweep(89, call_days=365)
    assert site.recordings() == {site.ruth, site.james}
    site.sweep(91, call_days=365)
    assert site.recordings() == {site.james}
    assert "bunion" in site.everything()
    site.sweep(900)
    assert "bunion" in site.everything()
    site.sweep(900, call_days=365)
    assert "bunion" not in site.everything()
    assert [c["id"] for c in json.loads(site.run("calls", "list", "--json").stdout)] == [site.james]


@pytest.mark.parametrize("onto", ["sqlite", "postgresql"])
def test_a_backup_restores_whole_on_a_new_machine(site, tmp_path, postgres, onto):
    (site.folder / "practice" / "ours.md").write_text("# Ours\nParking is free.")
    os.utime(audio_file(site.state, site.ruth), (1e9, 1e9))
    assert site.run("backup", file := tmp_path / "backup.tar").exit_code == 0
    assert site.settings.calls.recording_key.get_secret_value().encode() not in file.read_bytes()
    fresh = Site(tmp_path / "fresh", postgres.new_database() if onto == "postgresql" else "")
    assert fresh.run("restore", file, "--with-config").exit_code == 0
    assert len(fresh.rows()) == len(site.rows())
    for command in (("calls", "show", site.ruth), ("requests", "list")):
        assert fresh.run(*command, "--json").stdout == site.run(*command, "--json").stdout
    assert (fresh.folder / "practice" / "ours.md").exists()
    assert audio_file(fresh.state, site.ruth).stat().st_mtime == 1e9
    assert Seal(site.settings.calls.recording_key).wav(fresh.state, site.ruth).endswith(SOUND)
    with pytest.raises(AudioError, match=r"another calls\.recording_key"):
        Seal(fresh.settings.calls.recording_key).wav(fresh.state, site.ruth)
    assert "restored a backup" in fresh.run("audit").stdout


def test_a_restore_harms_nothing_unasked_and_can_be_undone(site, tmp_path):
    site.run("backup", file := tmp_path / "backup.tar")
    whole = site.rows()
    site.run("patients", "erase", "demo-ruth", "--yes")
    before = site.rows()
    for content in (b"", b"not a backup" * 99, file.read_bytes()[:99_840], b"SQLite, or so" * 99):
        (bad := tmp_path / "bad.tar").write_bytes(content)
        refused = site.run("restore", bad, "--replace")
        assert refused.exit_code == 2
        assert "bad.tar" in refused.stderr
    assert "--replace" in site.run("restore", file).stderr
    with control_socket.sole_use_of(site.state):
        assert "Stop it" in site.run("restore", file, "--replace").stderr
    assert site.rows() == before
    assert site.run("restore", file, "--replace").exit_code == 0
    assert site.rows() == whole
    (kept,) = (site.state / "backups").iterdir()
    assert site.run("restore", kept, "--replace").exit_code == 0
    assert site.rows() == before


def test_a_restore_leaves_a_database_that_is_not_ours_alone(tmp_path, postgres):
    Store(tmp_path).close()
    with psycopg.connect(url := postgres.new_database(), autocommit=True) as billing:
        billing.execute("CREATE TABLE users AS SELECT 1")
        refused = Site(tmp_path / "new", url).run(
            "restore", tmp_path / "clinicline.db", "--replace"
        )
        assert "users is not Clinicline's" in refused.stderr
        assert billing.execute("SELECT * FROM users").fetchall() == [(1,)]
