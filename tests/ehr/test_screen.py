"""Approved items on the demo EHR's screen, in Chromium."""

import json

import pytest
from click.testing import CliRunner

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.settings.content.recipe import load_recipe
from clinicline.daemon.store.chart_writes import ChartWrites
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.ehr.demo_ehr import PASSWORD, USER
from tests.ehr.records import EDITH
from tests.support.console import Console

NOTE = 'She fell on the "step" <b>twice</b>.\nNo injury. {password}'


class Approved:
    """A call's note, edited and approved, and not yet written."""

    def __init__(self, practice, **fields):
        chat = practice.call(
            "I need a refill of my lisinopril. I cannot afford it any more.", *EDITH
        )
        chat.call.hang_up()
        self.practice = practice
        self.call_id = chat.call.state.call_id
        self.joy = Console(practice, None).client("joy")
        (item,) = (item for item in practice.queue if item["kind"] == "note")
        edits = {"fields": {"note": NOTE, "codes": "", "plan": ""} | fields}
        url = f"/api/queue/{item['id']}"
        self.joy.post(f"{url}/edit", json=edits).raise_for_status()
        self.joy.post(f"{url}/approve", json={"version": item["version"] + 1}).raise_for_status()

    def written(self):
        self.practice.back_office.settle(self.call_id, sends=True)
        return self.practice.store.chart_writes.of_call(self.call_id)

    @property
    def by_hand(self):
        return [item for item in self.practice.queue if item["reason"] == "chart"]


def texts(screen):
    return [(e["patient"], [*e["fields"].values()][-1].replace("\r", "")) for e in screen.saved]


def test_a_note_codes_and_a_plan_go_to_the_right_one_of_two_with_her_name(with_screen, screen):
    approved = Approved(with_screen(), codes="Z91.81", plan="Assess the risk of falling.")
    writes = approved.written()
    assert sorted(texts(screen)) == [
        ("1042", t) for t in ("Assess the risk of falling.", NOTE, "Z91.81")
    ]
    (note,) = (write for write in writes if write["entry"] == "note")
    assert (note["outcome"], note["fields"]["Note"], note["record_id"][:3]) == (
        "saved",
        NOTE,
        "R-5",
    )
    assert "&lt;b&gt;twice" in approved.joy.get(f"/chart-writes/{note['id']}").text
    assert approved.joy.get(f"/chart-writes/{note['id']}/screen.png").content[1:4] == b"PNG"
    console = Console(approved.practice, None)
    assert f'href="/chart-writes/{note["id"]}"' in console.client("ada", "admin").get("/audit").text
    assert console.client("dee", "desk").get(f"/chart-writes/{note['id']}").status_code == 403


@pytest.mark.parametrize("quirk", ["restyled", "expires at the form", "expires after saving"])
def test_it_is_saved_once_despite(with_screen, screen, quirk):
    screen.quirks.add(quirk)
    approved = Approved(with_screen())
    (write,) = approved.written()
    assert (write["outcome"], texts(screen), approved.by_hand) == ("saved", [("1042", NOTE)], [])


@pytest.mark.parametrize(
    ("quirk", "why"),
    [
        ("renamed", 'the field "Note" is not there'),
        ("short field", 'before saving, the field "Note" does not hold what was approved'),
        ("expires at saving", "it may have been saved, and is not on the list"),
        ("warns", "the page shows the alert"),
        ("another birth date", "the birth date on the screen is not this patient's"),
    ],
)
def test_it_stops_saves_nothing_and_asks_a_person_on(with_screen, screen, quirk, why):
    screen.quirks.add(quirk)
    if quirk == "another birth date":
        screen.patients["1042"] = screen.patients["10420"]
    approved = Approved(with_screen(timeout_s=5 if quirk == "renamed" else 20))
    (write,) = approved.written()
    (task,) = approved.by_hand
    assert (write["why"], screen.saved) == (why, [])
    assert (task["title"].endswith("put in the chart"), task["details"]["fields"]["entry"]) == (
        True,
        NOTE,
    )
    assert write["has_picture"] is (quirk != "another birth date")


def test_a_value_that_is_cut_on_saving_is_found_out_and_not_written_again(with_screen, screen):
    screen.quirks.add("cuts on saving")
    approved = Approved(with_screen())
    (write,) = approved.written()
    assert (write["outcome"], write["record_id"], len(screen.saved)) == ("stopped", "R-500", 1)
    assert "may not have been" in approved.by_hand[0]["title"]


def test_after_a_crash_between_saving_and_recording_it_looks_first(
    with_screen, screen, monkeypatch
):
    def die(*_):
        raise SystemExit

    approved = Approved(with_screen())
    with monkeypatch.context() as crash:
        crash.setattr(ChartWrites, "add", die)
        with pytest.raises(SystemExit):
            approved.written()
    assert len(screen.saved) == 1
    (write,) = approved.written()
    assert (write["outcome"], write["record_id"], len(screen.saved)) == ("found", "R-500", 1)


def test_a_refused_password_is_in_no_record_log_or_picture(with_screen, caplog, tmp_path):
    caplog.set_level("DEBUG")
    (write,) = Approved(with_screen(password=f"{PASSWORD}-old", timeout_s=5)).written()
    assert (write["why"].startswith("signing in failed"), write["has_picture"]) == (True, False)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.db*"))
    assert not any(word in caplog.text or word.encode() in stored for word in (USER, PASSWORD))


def test_a_dry_run_shows_what_it_would_do(screen, signing_in, proxy, server, tmp_path, library):
    write_config_folder(folder := tmp_path / "clinic", demo=True)
    env = {f"CLINICLINE_SCREEN__{key.upper()}": str(value) for key, value in signing_in.items()}
    env |= {"CLINICLINE_EHR__BASE_URL": proxy.url, "CLINICLINE_CONFIG": str(folder)}
    command = ["ehr", "dry-run", "edith", "--entry", "note", "--json", "--pictures", str(tmp_path)]
    result = CliRunner().invoke(main, command, env=env, catch_exceptions=False)
    note = json.loads(result.stdout)["note"]
    assert (note["outcome"], note["values"]["Note"], screen.saved) == (
        "rehearsed",
        "An example.",
        [],
    )
    assert (tmp_path / "note.png").exists()


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('{ label = "Note" }, value', '{ css = "#note" }, value', "css"),
        (
            'value = "{text}" },\n]\nsave',
            'value = "{password}" },\n]\nsave',
            r"\{text\} in a field",
        ),
        ('"%m/%d/%Y"', '""', "date_format"),
        ('has = "{reference}"', 'has = "Call"', "nothing is written twice"),
        ('value = "{birth_date}"', 'value = "19"', r"must have \{birth_date\}"),
    ],
)
def test_a_recipe_that_could_not_be_safe_is_refused(tmp_path, old, new, why):
    (path := tmp_path / "r.toml").write_text(
        (SHIPPED / "recipe.toml").read_text().replace(old, new)
    )
    with pytest.raises(ConfigError, match=why):
        load_recipe(path)
