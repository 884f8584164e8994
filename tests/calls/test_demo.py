"""`clinicline demo`, run as a user would run it."""

import re
import subprocess
import sys

import httpx

from tests.support.sipp import until

DEMO = [sys.executable, "-m", "clinicline.tools.cli", "demo"]


def test_the_demo_runs_from_any_folder(library, tmp_path):
    demo = subprocess.run(
        DEMO, capture_output=True, text=True, cwd=tmp_path, start_new_session=True
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "You are booked." in demo.stdout
    assert "The REFER to sip:nurse@" in demo.stdout


def test_the_served_demo_prints_a_login_that_opens_the_sample_calls(library, tmp_path):
    with (
        (tmp_path / "out").open("w") as out,
        subprocess.Popen(
            [*DEMO, "--serve"], stdout=out, cwd=tmp_path, start_new_session=True
        ) as demo,
    ):
        try:
            until(lambda: (tmp_path / "out").read_text(), "the demo to begin")
            link = until(
                lambda: re.search(r"http://\S+/login/\S+", (tmp_path / "out").read_text()),
                "a link",
                240,
            )
            with httpx.Client(trust_env=False, follow_redirects=True) as browser:
                assert "I take one in the morning and one at night." in browser.get(link[0]).text
        finally:
            demo.terminate()
    assert demo.returncode == 0
