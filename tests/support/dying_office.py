"""Runs a state folder's actions on DBOS, and dies just before one action's Nth write."""

import contextlib
import itertools
import os
import pickle
import signal
import sqlite3
import time
from contextvars import ContextVar
from datetime import timedelta

from sqlalchemy import Engine, event

from clinicline.daemon.actions import notify
from clinicline.daemon.actions.executor import ActionExecutor
from clinicline.daemon.actions.workflows import Workflows
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.store.store import Store

# Actions run side by side, so a count of all their writes would not name the same step twice.
current_action = ContextVar("current_action", default=None)


class KeyNotingExecutor(ActionExecutor):
    def attempt(self, key, number=1):
        current_action.set(key)
        return super().attempt(key, number)


def run(state, doomed, fatal):
    snapshot = pickle.loads((state / "snapshot").read_bytes())
    notify._MAY_BE_SENDING = timedelta()
    store = Store(state)
    commits = itertools.count(1)
    practice = BuiltinPractice(store.engine, snapshot.script.schedule, snapshot.settings.clinic)
    executor = KeyNotingExecutor(store, lambda: practice, snapshot)

    @event.listens_for(Engine, "commit")
    def die(connection):
        is_doomed = connection.engine is store.engine and current_action.get() == doomed
        if is_doomed and next(commits) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    workflows = Workflows(snapshot.settings, store, lambda: executor)
    while store.outbox.ready():
        for call_id in store.index.unread(9):
            with contextlib.closing(sqlite3.connect(state / "clinicline.db")) as raw, raw:
                # As the listeners would, but not counted as a step.
                raw.execute("UPDATE call_index SET unread = 0 WHERE call_id = ?", [call_id])
        workflows.start_new()
        time.sleep(0.02)
    os._exit(0)
