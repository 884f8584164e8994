"""Jobs, from a request to its reply, pickled as they are between the two processes."""

import pickle
import queue
from datetime import date

import pytest

from clinicline.daemon.app.job_server import JobServer
from clinicline.daemon.dialogue.jobs import JobFailed, PatientsBorn
from clinicline.daemon.practice.interface import PracticeError

RUTHS_BIRTHDAY = date(1948, 3, 14)


def reply_to(job, back_office):
    replies = queue.Queue()
    server = JobServer(lambda: back_office, lambda reply: replies.put(pickle.dumps(reply)))
    server.start(7, pickle.loads(pickle.dumps(job)))
    reply = pickle.loads(replies.get(timeout=30))
    assert reply.number == 7
    return reply


def test_a_jobs_result_comes_back(practice_with, tmp_path):
    reply = reply_to(PatientsBorn(RUTHS_BIRTHDAY), practice_with(tmp_path).back_office)
    assert "demo-ruth" in [patient.id for patient in reply.value]


@pytest.mark.parametrize(
    ("error", "trouble"), [(PracticeError("down"), "down"), (KeyError("Ruth"), "")]
)
def test_a_failure_says_only_whether_the_ehr_was_at_fault(practice, monkeypatch, error, trouble):
    def fail(_):
        raise error

    monkeypatch.setattr(practice.job_runner.practice, "patients_born", fail)
    reply = reply_to(PatientsBorn(RUTHS_BIRTHDAY), practice.back_office)
    assert isinstance(reply.error, JobFailed)
    assert reply.error.trouble == trouble
    assert "Ruth" not in str(reply.error)


def test_a_job_fails_while_the_database_is_not_open():
    assert isinstance(reply_to(PatientsBorn(RUTHS_BIRTHDAY), None).error, JobFailed)
