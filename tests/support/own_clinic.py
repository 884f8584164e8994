"""The demo clinic's patients, at a clinic that has edited its config folder."""

import shutil

from clinicline.config import SHIPPED
from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import TextCalls
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from tests.support.chat import Practice


def own_clinic(folder, additions):
    """`additions` go at the end of each named file. Returns a maker of practices."""
    for name in ("rules.toml", "phrases.toml", "flows.toml", "intents.toml"):
        shutil.copy(SHIPPED / name, folder)
    shutil.copytree(SHIPPED / "demo", folder, dirs_exist_ok=True)
    for name, text in additions.items():
        with (folder / name).open("a") as file:
            file.write(f"\n{text}")
    snapshot = load_snapshot(folder)
    text_calls = TextCalls(snapshot)
    knowledge = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings).knowledge
    return lambda **sections: Practice(text_calls, knowledge, **sections)
