"""Checks on tasks.toml as it is loaded."""

import pytest

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.settings.content.outbound import load_outbound_script


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("this is an automated assistant calling", "this is Sam calling", 'must say "automated"'),
        ("Please call our office.", "It is about {value}.", "say.voicemail: {value} stands for"),
        ('"right_office", "status"', '"status"', 'begin with "right_office"'),
        ('"turnaround", "contact"', '"turnaround", "mood"', "no [item.mood]"),
    ],
)
def test_a_bad_task_file_is_refused_with_its_place(tmp_path, old, new, message):
    (tmp_path / "tasks.toml").write_text((SHIPPED / "tasks.toml").read_text().replace(old, new))
    with pytest.raises(ConfigError, match=r"tasks\.toml") as refusal:
        load_outbound_script(tmp_path)
    assert message in str(refusal.value)
