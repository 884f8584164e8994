from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.doctor import practice


def warnings(folder):
    snapshot = load_snapshot(folder)
    return [c.detail for c in (*practice.provider_hours(snapshot), *practice.page_hours(snapshot))]


def test_hours_that_disagree_with_the_clinics_are_named(tmp_path):
    write_config_folder(tmp_path, demo=True)
    assert warnings(tmp_path) == []
    schedule = tmp_path / "schedule.toml"
    schedule.write_text(schedule.read_text().replace('tue = "8-17"', 'tue = "8-19"'))
    (tmp_path / "practice" / "faq.txt").write_text("When are you open?\nFrom 7 AM.")
    provider, page = warnings(tmp_path)
    assert "Dr. Miller has hours outside the clinic's on tue," in provider
    assert "faq.txt: When are you open?" in page
