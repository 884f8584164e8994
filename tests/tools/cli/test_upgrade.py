"""`clinicline upgrade`, on folders and promoted versions that older code really wrote."""

import codecs
import errno
import io
import json
import os
import shutil
import stat
import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from clinicline.config import SHIPPED
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.snapshot import load_live, load_snapshot
from clinicline.tools import doctor
from clinicline.tools.admin import installer
from clinicline.tools.admin.config_folder import shipped_files
from clinicline.tools.cli import appliance, main
from tests.support.gate import QUICK, Folder, keep_only
from tests.support.released import LAST_WITHOUT_BASELINE, RELEASED, OldClinicline

GREETING = ("Thank you for calling {clinic}.", "Good day from {clinic}.")
OWN_RULE = """
# Dr. Miller asked for this.
[[rule]]
id = "pump"
level = "urgent"
when = ["pump"]
question = "Is the pump failing now?"
source = "Ours"
must_fire = ["My zorbo pump is beeping"]
must_not_fire = ["I need a refill"]

[sign.pump]
said = ["zorbo pump .. beeping"]
"""


class Clinic(Folder):
    def __init__(self, path):
        self.path = path
        self.state = path / "state"

    def copy(self, path):
        shutil.copytree(self.path, path)
        return Clinic(path)

    def run(self, *arguments):
        command = [*map(str, arguments), "--config", str(self.path)]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    def upgrade(self, *options, status=0):
        result = self.run("upgrade", "--json", *options)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    def text(self, name):
        return (self.path / name).read_text("utf-8-sig")

    def data(self, name):
        return tomllib.loads(self.text(name))

    def everything(self):
        paths = self.path.rglob("*")
        return {p: p.is_file() and (p.read_bytes(), p.stat().st_mtime_ns) for p in paths}

    def is_as_shipped(self):
        return all((self.path / n).read_bytes() == file for n, file in shipped_files().items())


def named(part):
    return {(note["kind"], note["file"], note["key"]) for note in part["notes"]}


def old_init(old, path, *options):
    old("init", *options, path)
    return Clinic(path)


@pytest.fixture(scope="module")
def release(tmp_path_factory, library):
    return OldClinicline(RELEASED, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def released_demo(release, tmp_path_factory):
    return old_init(release, tmp_path_factory.mktemp("demo") / "clinic", "--demo")


@pytest.fixture(scope="module")
def released_with_versions(release, released_demo, tmp_path_factory):
    """Version 1 is as shipped, version 2 has the clinic's edits, and one more edit waits."""
    clinic = released_demo.copy(tmp_path_factory.mktemp("versions") / "clinic")
    keep_only(clinic.path, [])
    clinic.scenario("quick", QUICK)

    def promote():
        release("gate", "run", "--config", clinic.path)
        release("gate", "promote", "--by", "Pat", "--config", clinic.path)

    promote()
    clinic.edit("phrases.toml", *GREETING)
    clinic.append("rules.toml", OWN_RULE)
    promote()
    clinic.edit("flows.toml", "two working days", "nine working days")
    return clinic


@pytest.fixture
def clinic(released_demo, tmp_path):
    return released_demo.copy(tmp_path / "clinic")


@pytest.fixture
def gated(released_with_versions, tmp_path):
    return released_with_versions.copy(tmp_path / "clinic")


@pytest.mark.parametrize("options", [(), ("--demo",)])
def test_an_unedited_folder_becomes_todays_and_then_nothing_changes(release, tmp_path, options):
    clinic = old_init(release, tmp_path / "clinic", *options)
    own = [clinic.text(name) for name in ("clinicline.toml", "schedule.toml")]
    before = clinic.everything()
    planned = clinic.upgrade("--dry-run")
    assert clinic.everything() == before
    report = clinic.upgrade()
    assert report["folder"] == planned["folder"]
    assert (report["needs_review"], report["folder"]["notes"]) == (True, [])
    assert clinic.is_as_shipped()
    assert [clinic.text(name) for name in ("clinicline.toml", "schedule.toml")] == own
    after = clinic.everything()
    assert clinic.run("upgrade").output == "Up to date. Nothing was changed.\n"
    assert clinic.everything() == after


def test_a_new_folder_is_current(tmp_path):
    clinic = Clinic(Folder(tmp_path).path)
    clinic.edit("memory.toml", 'nosebleed = "nosebleeds"\n', "")
    before = clinic.everything()
    assert clinic.upgrade()["current"]
    assert clinic.everything() == before


def test_a_folder_from_after_the_release_keeps_what_the_clinic_took_out(tmp_path):
    old = OldClinicline(LAST_WITHOUT_BASELINE, tmp_path)
    clinic = old_init(old, tmp_path / "clinic", "--demo")
    clinic.edit("rules.toml", '"rash", "weak", ', "")
    (clinic.path / "scenarios/same_day_booked.toml").unlink()
    (clinic.path / "same_day.toml").write_text("")
    clinic.upgrade()
    assert "rash" not in clinic.data("rules.toml")["classifier"]["may_settle"]
    assert not (clinic.path / "scenarios/same_day_booked.toml").exists()
    assert not load_snapshot(clinic.path).script.same_day.complaint


def test_the_clinics_edits_are_carried_and_safety_files_gain_todays(clinic):
    clinic.edit("phrases.toml", *GREETING)
    clinic.append("rules.toml", OWN_RULE)
    clinic.edit("rules.toml", '"Her face is drooping", ', '"Her face is drooping", "Face droops", ')
    clinic.edit("rules.toml", "urgent = 0.35", "urgent = 0.3  # Agreed in May.")
    clinic.edit("rules.toml", '"I got a bill for the ambulance"', '"Emergency"')
    clinic.edit("drugs.toml", '["Zovirax"]', '["Zovirax", "Sitavig"]')
    clinic.edit("symptoms.toml", '"light in the/my head", ', '"light in the/my head", "swoony", ')
    clinic.edit("flows.toml", "two working days", "nine working days")
    clinic.edit(
        "intents.toml", '"I need to see Dr. Miller",', '"I need to see Dr. Miller", "Ink me",'
    )
    clinic.scenario("ours", QUICK)
    (clinic.path / "scenarios/refill.toml").unlink()
    (clinic.path / "notices.toml").unlink()
    rules = clinic.text("rules.toml")

    report = clinic.upgrade()

    assert named(report["folder"]) == {
        ("check", "phrases.toml", "greeting"),
        ("check", "rules.toml", "classifier.urgent"),
        ("dropped", "rules.toml", "rule.ambulance.must_not_fire"),
    }
    snapshot = load_snapshot(clinic.path)
    assert snapshot.phrases.greeting.startswith("Good day")
    by_id = {rule.id: rule for rule in snapshot.rulebook.source.rule}
    assert {"pump", "heart_pain"} <= by_id.keys()
    assert {"Face droops", "Her speech has gone slow"} <= set(by_id["stroke_signs"].must_fire)
    shipped = tomllib.loads((SHIPPED / "rules.toml").read_text())
    assert clinic.data("rules.toml")["classifier"] == shipped["classifier"] | {"urgent": 0.3}
    heading = "somebody else's.\n[classifier]"
    for comment in ("# Dr. Miller asked", "# Agreed in May.", heading):
        assert comment in clinic.text("rules.toml")
    script = snapshot.script
    assert "Sitavig" in script.drugs.drug["acyclovir"].brands
    assert "swoony" in script.symptoms.symptom["dizziness"].said
    assert "nosebleed" in script.symptoms.symptom
    assert "nine working days" in script.flows.flow["refill"].filed
    assert "Ink me" in clinic.data("intents.toml")["intent"]["book"]["examples"]
    assert clinic.text("scenarios/ours.toml") == QUICK
    assert not (clinic.path / "scenarios/refill.toml").exists()
    assert not (clinic.path / "notices.toml").exists()
    assert Path(report["backup"], "rules.toml").read_text() == rules


def test_an_edit_after_the_upgrade_is_not_undone(clinic, release):
    clinic.upgrade()
    shutil.copy(release.shipped / "phrases.toml", clinic.path)
    (clinic.path / "scenarios/same_day_booked.toml").unlink()
    assert clinic.upgrade()["current"]


def test_a_merge_that_does_not_load_is_named_and_carried_once_it_is_corrected(clinic):
    # Today's rules take this for a cry for help.
    example = ('"I got a bill for the ambulance"', '"Paramedics"')
    clinic.edit("rules.toml", *example)
    rules = clinic.text("rules.toml")
    report = clinic.upgrade(status=1)
    [note] = [note for note in report["folder"]["notes"] if note["file"] == "rules.toml"]
    assert note["kind"] == "left"
    assert "Paramedics" in note["detail"]
    assert clinic.text("rules.toml") == rules
    assert "symptoms.toml" in report["folder"]["updated"]
    load_snapshot(clinic.path)
    before = clinic.everything()
    clinic.upgrade(status=1)
    assert clinic.everything() == before

    clinic.edit("rules.toml", *reversed(example))
    clinic.upgrade()
    assert clinic.is_as_shipped()


@pytest.mark.parametrize("damage", [b"\n[unclosed", b"\n# caf\xe9"])
def test_a_broken_file_is_named_and_the_rest_are_carried(clinic, damage):
    path = clinic.path / "flows.toml"
    whole = path.read_bytes()
    path.write_bytes(whole + damage)
    assert named(clinic.upgrade(status=1)["folder"]) == {("left", "flows.toml", "")}
    assert path.read_bytes() == whole + damage
    path.write_bytes(whole)
    clinic.upgrade()
    assert clinic.is_as_shipped()


def test_files_saved_on_windows_are_carried_and_stay_that_way(clinic):
    clinic.append("rules.toml", OWN_RULE)
    for path in clinic.path.rglob("*.toml"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert clinic.upgrade()["folder"]["notes"] == []
    assert clinic.text("rules.toml") == f"{(SHIPPED / 'rules.toml').read_text()}\n{OWN_RULE}\n"
    saved = (clinic.path / "rules.toml").read_bytes()
    assert saved.startswith(codecs.BOM_UTF8)
    assert saved.count(b"\n") == saved.count(b"\r\n")


def test_owner_mode_and_links_are_kept(clinic, tmp_path):
    (clinic.path / "rules.toml").rename(tmp_path / "linked.toml")
    (clinic.path / "rules.toml").symlink_to(tmp_path / "linked.toml")
    owner = (1234, 1235) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for name, mode in (("phrases.toml", 0o640), ("drugs.toml", 0o600)):
        os.chown(clinic.path / name, *owner)
        (clinic.path / name).chmod(mode)
    backup = Path(clinic.upgrade()["backup"])
    modes = {"drugs.toml": 0o600, "same_day.toml": 0o640, backup / "drugs.toml": 0o600}
    for name, mode in modes.items():
        found = (clinic.path / name).stat()
        assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (*owner, mode)
    assert (clinic.path / "rules.toml").is_symlink()
    assert "heart_pain" in (tmp_path / "linked.toml").read_text()


@pytest.mark.parametrize("succeeding", [0, 1, 5])
def test_an_upgrade_that_is_cut_short_is_finished_by_the_next(clinic, monkeypatch, succeeding):
    replace = Path.replace
    done = []

    def failing(path, target):
        if len(done) == succeeding:
            raise OSError(errno.EIO, "Input/output error", str(target))
        done.append(replace(path, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert clinic.run("upgrade").exit_code == 2
    assert not list(clinic.path.rglob(".upgrade-*"))
    clinic.upgrade()
    assert clinic.is_as_shipped()


def test_versions_keep_their_numbers_and_a_waiting_edit_goes_on_waiting(gated, release):
    history = gated.json("history")
    gated.upgrade()
    live = load_live(gated.path)
    assert (live.version, live.edits_wait) == (2, True)
    assert {"pump", "heart_pain"} <= {rule.id for rule in live.rulebook.rules}
    assert live.phrases.greeting.startswith("Good day")
    assert "two working days" in live.script.flows.flow["refill"].filed
    changes = [line for line in gated.gate("diff").output.splitlines() if line[0] in "+-"]
    assert len(changes) == 4
    assert "nine working days" in changes[-1]
    for before, after in zip(history, gated.json("history"), strict=True):
        assert after["upgraded_digest"] not in (None, after["digest"])
        assert after | {"upgraded_digest": None} == before
    # A daemon of the release may still be running, or be put back.
    assert "Good day" in release("gate", "diff", 1, 2, "--config", gated.path)

    assert gated.json("rollback")["version"] == 1
    first = load_live(gated.path)
    assert first.triage_digest == load_snapshot(None).triage_digest
    before = gated.everything()
    assert gated.upgrade()["current"]
    assert gated.everything() == before


def test_a_folder_that_matched_the_live_version_still_does(gated):
    gated.edit("flows.toml", "nine working days", "two working days")
    gated.upgrade()
    assert not load_live(gated.path).edits_wait


def test_a_flow_that_is_newer_than_the_live_version_waits_for_the_gate(gated):
    gated.edit("flows.toml", "nine working days", "two working days")
    gated.edit("clinicline.toml", "[flows]", "[flows]\nwaitlist = true")
    gated.upgrade()
    live = load_live(gated.path)
    assert (live.settings.flows.waitlist, live.edits_wait) == (False, True)


def test_a_version_promoted_after_the_upgrade_is_current(gated, release):
    gated.upgrade()
    keep_only(gated.path, ["quick"])
    shutil.copy(release.shipped / "phrases.toml", gated.path)
    assert gated.release() == 3
    assert gated.upgrade()["current"]


def test_a_damaged_version_is_named_and_not_made_to_look_whole(gated):
    with (gated.state / "gate/versions/1/rules.toml").open("a") as file:
        file.write("# Changed by hand.\n")
    first, second = gated.upgrade()["versions"]
    assert "has changed since it was promoted" in first["notes"][0]["detail"]
    assert "rules.toml" in second["updated"]
    assert gated.gate("rollback").exit_code


def trained_by_the_release(clinic, release):
    """Real training takes minutes, and gives a file of this form."""
    with np.load(release.shipped / "classifier.npz") as shipped:
        np.savez_compressed(file := io.BytesIO(), **{k: shipped[k] * 2 for k in shipped})
    (clinic.path / "classifier.npz").write_bytes(file.getvalue())


def test_a_trained_classifier_is_rebuilt_from_its_examples(clinic, release):
    trained_by_the_release(clinic, release)
    examples = clinic.path / "examples.jsonl"
    examples.write_text('{"text": "My zorbo is', "utf-8")
    assert named(clinic.upgrade(status=1)["folder"]) == {("left", "classifier.npz", "")}
    examples.write_text('{"text": "My zorbo is beeping", "level": "urgent"}\n')
    clinic.upgrade()
    examples.unlink()
    assert [case.text for case in load_snapshot(clinic.path).own_examples] == [
        "My zorbo is beeping"
    ]


def test_a_classifier_without_its_examples_is_named_and_kept_in_the_backup(clinic, release):
    trained_by_the_release(clinic, release)
    report = clinic.upgrade()
    assert named(report["folder"]) == {("dropped", "classifier.npz", "")}
    assert not (clinic.path / "classifier.npz").exists()
    assert Path(report["backup"], "classifier.npz").exists()


def test_a_multilingual_second_model_goes_on_detecting_the_language(release, tmp_path):
    clinic = old_init(release, tmp_path / "clinic")
    line = 'second_model = "openai/whisper-{}"'
    clinic.edit("clinicline.toml", f"# {line.format('base')}", line.format("small"))
    assert named(clinic.upgrade()["folder"]) == {("check", "clinicline.toml", "asr.second_model")}
    assert load_settings(clinic.path).asr.language_model == "openai/whisper-small"


def test_doctor_says_when_one_is_due(clinic):
    assert next(doctor.examine(clinic.path, measures=False)).fix == "Run: clinicline upgrade"
    clinic.upgrade()
    assert next(doctor.examine(clinic.path, measures=False)).name == "config"


def test_the_installer_upgrades_before_it_starts_the_service(clinic, monkeypatch):
    started = []
    monkeypatch.setattr(installer, "CONFIG", clinic.path)
    for step in ("check_machine", "prepare_account", "check_engine", "install_units"):
        monkeypatch.setattr(installer, step, lambda *_: None)
    monkeypatch.setattr(appliance, "prepare_models", lambda *_: None)
    monkeypatch.setattr(installer, "start", lambda: started.append(clinic.is_as_shipped()))
    result = CliRunner().invoke(main, ["install"], catch_exceptions=False)
    assert started == [True]
    assert "a clinician must review" in result.output


def test_restored_backups_are_upgraded_only_if_they_are_old(gated, release, tmp_path):
    release("calls", "list", "--config", gated.path)
    release("backup", tmp_path / "old.tar", "--config", gated.path)
    gated.upgrade()
    assert gated.run("backup", tmp_path / "new.tar").exit_code == 0
    for name, is_current in (("old.tar", False), ("new.tar", True)):
        result = gated.run("restore", "--replace", "--with-config", tmp_path / name)
        assert result.exit_code == 0, result.output
        report = gated.upgrade("--dry-run")
        assert report["current"] == is_current
        assert ("rules.toml" in report["folder"]["updated"]) != is_current
