import itertools
import multiprocessing
import pickle
import signal
from datetime import timedelta

import pytest
from pydantic_core import to_jsonable_python

from clinicline.daemon.practice.interface import Search
from clinicline.daemon.store.outbox import OutboxAction
from tests.support import dying_office
from tests.support.chat import MONDAY
from tests.support.outside import sms_settings
from tests.support.webhook import receiving


def office(state, action, dies_at):
    # Each is forked with its imports done, which are most of its cost.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([dying_office.__name__])
    process = context.Process(target=dying_office.run, args=(state, action, dies_at), daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode


@pytest.mark.parametrize(("action", "writes"), [("book", 2), ("text", 3), ("refill", 1)])
def test_a_death_at_each_step_of_a_booking_its_text_and_a_refill_loses_and_repeats_nothing(
    practice_with, tmp_path, action, writes
):
    day = MONDAY.date() + timedelta(3)
    search = Search("demo-ruth", ("miller",), "office", MONDAY, day, day)
    doubts = 0
    for step in itertools.count(1):
        (state := tmp_path / str(step)).mkdir()
        with receiving(201) as sms, receiving(200) as pharmacy:
            sections = {"sms": sms_settings(sms), "pharmacy": {"webhook_url": pharmacy.url}}
            practice = practice_with(state, **sections)
            settings = practice.text_calls.snapshot.settings
            vars(settings)["state"] = type(settings.state)(dir=state)
            (state / "snapshot").write_bytes(pickle.dumps(practice.text_calls.snapshot))
            call = practice.call("What are your hours?").call.state.call_id
            search = Search(
                **vars(search)
                | {"visit_type": practice.text_calls.snapshot.script.schedule.usual_visit}
            )
            booking = to_jsonable_python((search, practice.job_runner.practice.opening(search), ""))
            notice = {"patient_id": "demo-ruth", "to": "Maria Alvarez", "text": "A visit."}
            practice.store.outbox.add(OutboxAction("book", call, "book", booking))
            practice.store.outbox.add(OutboxAction("text", call, "notify", notice, after="book"))
            practice.store.outbox.add(OutboxAction("refill", call, "pharmacy", {}, after="book"))
            died = office(state, action, step)
            assert office(state, action, 0) == 0
        states = {a["key"]: a["state"] for a in practice.store.outbox.of_call(call)}
        assert (states["book"], states["refill"], len(practice.visits())) == ("done", "done", 1)
        assert {headers["Idempotency-Key"] for _, headers, _ in pharmacy.posts} == {"refill"}
        # A text that was on its way is not sent again. A person is asked to check.
        tasks = [item["title"] for item in practice.queue]
        assert len(sms.posts) == 1 or (tasks and not sms.posts)
        if states["text"] == "done":
            assert tasks == []
        else:
            assert tasks == ["A notice to Maria Alvarez may not have been sent"]
        doubts += len(tasks)
        if not died:
            break
    assert step > writes
    assert doubts >= 1 or action != "text"
