"""Earlier versions of Clinicline, taken from git, to write the folders that clinics have."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASED = "9ce7ba3"
LAST_WITHOUT_BASELINE = "78f42b8"
ROOT = Path(__file__).parents[2]


class OldClinicline:
    def __init__(self, commit, home):
        self.home = home
        self.shipped = home / "clinicline" / "config"
        packages = ("config", "daemon", "dsp", "models", "systemd", "tools")
        command = ("git", "archive", commit, *packages)
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tree:
            tree.extractall(home / "clinicline")

    def __call__(self, *arguments):
        # Without the site packages' link to this checkout, no module of today's can stand in.
        paths = [str(self.home), *(path for path in sys.path if path.endswith("-packages"))]
        command = (sys.executable, "-S", "-m", "clinicline.tools.cli", *map(str, arguments))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        done = subprocess.run(
            command, cwd=self.home, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
