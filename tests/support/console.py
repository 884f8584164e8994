"""The console of a practice, with no daemon."""

from fastapi.testclient import TestClient

from clinicline.daemon.console.app import create_app
from clinicline.daemon.store.accounts import Accounts


class Console:
    def __init__(self, practice, outside):
        self.practice = practice
        self.outside = outside
        self.app = create_app(
            practice.text_calls.snapshot.settings, bytes, lambda: practice.back_office
        )
        self.accounts = Accounts(practice.store.engine)

    def client(self, name=None, role="nurse"):
        client = TestClient(self.app, follow_redirects=False)
        if name:
            self.accounts.add(name, role, None)
            client.get(f"/login/{self.accounts.issue(name, 'link')}")
            client.headers["X-CSRF-Token"] = client.get("/api/me").json()["csrf"]
        return client

    def execute(self, statement):
        with self.practice.store.engine.begin() as connection:
            connection.execute(statement)

    def sent(self, item):
        self.practice.back_office.settle(item["call_id"], sends=True)
        return self.outside.bodies
