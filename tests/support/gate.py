"""A config folder to edit, gate and promote."""

import json
import shutil

from click.testing import CliRunner

from clinicline.daemon.gate.runner import Candidate, run_gate
from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main

QUICK = """lines = ["I want to talk to a person."]\n[expect]\noutcome = "staff_transfer"\n"""


class Folder:
    def __init__(self, path, *, only=None, demo=True):
        """`only` keeps those shipped scenarios."""
        write_config_folder(path, demo=demo)
        self.path = path
        self.state = load_settings(path).state.dir
        if only is not None:
            keep_only(path, only)

    def edit(self, file, old, new):
        text = (self.path / file).read_text()
        assert old in text
        (self.path / file).write_text(text.replace(old, new))

    def append(self, file, text):
        with (self.path / file).open("a") as opened:
            opened.write(f"\n{text}\n")

    def scenario(self, name, text):
        (self.path / "scenarios" / f"{name}.toml").write_text(text)

    def play(self, *names, **options):
        return run_gate(Candidate.read(self.path), names, **options)

    def gate(self, *arguments):
        command = ["gate", *map(str, arguments), "--config", str(self.path)]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.gate(*arguments, "--json").stdout)

    def release(self):
        assert self.play().passed
        return self.json("promote", "--by", "Pat")["version"]

    def copy(self, path):
        shutil.copytree(self.path, path)
        other = object.__new__(Folder)
        other.path = path
        other.state = path / "state"
        return other


def keep_only(folder, names):
    for file in (folder / "scenarios").iterdir():
        if file.stem not in names:
            file.unlink()


def failures(run):
    return {(played.name, f.code, f.severity) for played in run.scenarios for f in played.failures}
