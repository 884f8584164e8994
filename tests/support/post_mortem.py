"""Adds the latest call and the daemon's log to a failed test's report, as it may not recur."""

import contextlib

import pytest

CLINICS = []


def _latest_call(clinic):
    with clinic.store() as store:
        calls = [store.call(call["id"]) for call in store.calls(None)[:1]]
    entries = [entry for call in calls for entry in call["transcript"] + call["events"]]
    lines = [
        " ".join(str(value) for value in entry.values() if value is not None)[:160]
        for entry in sorted(entries, key=lambda entry: entry["at"])
    ]
    return "\n".join([*lines[-25:], *clinic.log.read_text().splitlines()[-4:]])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if not (report.failed and call.when == "call"):
        return report
    for clinic in CLINICS:
        # The test may have broken the store on purpose.
        with contextlib.suppress(Exception):
            report.sections.append(("the latest call, and the daemon's log", _latest_call(clinic)))
    return report
