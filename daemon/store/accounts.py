"""The console's users, and their logins, API tokens and one-time links."""

import contextlib
import functools
import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from argon2 import PasswordHasher, profiles
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CREDENTIALS, USERS

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 200
UserRole = Literal["nurse", "desk", "admin"]
CredentialKind = Literal["login", "token", "link"]
_HASHER = PasswordHasher.from_parameters(profiles.RFC_9106_LOW_MEMORY)
_LINK_LIFETIME = timedelta(hours=1)
_RECORD_USE_EVERY = timedelta(seconds=1)


class AccountError(Exception):
    """The message says what to change."""


@dataclass(frozen=True)
class User:
    name: str
    role: UserRole

    @property
    def is_clinical(self) -> bool:
        return self.role == "nurse"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise AccountError(f"A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters.")
    return _HASHER.hash(password)


@functools.cache
def _decoy() -> str:
    """A hash to verify against when there is no user, so that timing gives no name away."""
    return _HASHER.hash(secrets.token_hex())


def _existing_name(connection: Connection, name: str) -> str:
    if not connection.scalar(select(USERS.c.name).where(USERS.c.name == name.lower())):
        raise AccountError(f"No user is called {name}. See: clinicline users list")
    return name.lower()


class Accounts(Queries):
    def add(self, name: str, role: UserRole, password: str | None) -> None:
        """With no password, the user gets in by a token or a one-time link alone."""
        name = name.lower()
        if not re.fullmatch(r"[a-z0-9][a-z0-9._@-]{0,59}", name):
            raise AccountError("A name has up to 60 letters, digits and . _ - @, with no spaces.")
        values = {"role": role, "password_hash": None if password is None else _hashed(password)}
        with self.engine.begin() as connection:
            if connection.scalar(select(USERS.c.name).where(USERS.c.name == name)):
                raise AccountError(f"There is a user called {name} already.")
            connection.execute(
                insert(USERS).values(name=name, created_at=datetime.now(UTC), **values)
            )

    def change(
        self, name: str, *, role: UserRole | None = None, password: str | None = None
    ) -> None:
        """A new password ends the user's logins."""
        values = {"role": role} if password is None else {"password_hash": _hashed(password)}
        with self.engine.begin() as connection:
            name = _existing_name(connection, name)
            connection.execute(update(USERS).where(USERS.c.name == name).values(values))
        if password is not None:
            self.revoke(name, "login", "link")

    def remove(self, name: str) -> None:
        with self.engine.begin() as connection:
            name = _existing_name(connection, name)
            connection.execute(delete(CREDENTIALS).where(CREDENTIALS.c.user == name))
            connection.execute(delete(USERS).where(USERS.c.name == name))

    def users(self) -> list[Row]:
        theirs = (CREDENTIALS.c.user == USERS.c.name) & (CREDENTIALS.c.kind == "token")
        tokens = select(func.count()).where(theirs).scalar_subquery().label("tokens")
        return self._rows(select(*USERS.c["name", "role", "created_at"], tokens).order_by("name"))

    def check(self, name: str, password: str) -> User | None:
        """The user, if the password is right. It takes as long for a name that is not known."""
        user = self._row(select(USERS).where(USERS.c.name == name.lower()))
        stored_hash = user["password_hash"] if user else None
        try:
            _HASHER.verify(stored_hash or _decoy(), password)
        except VerificationError:
            return None
        return User(user["name"], user["role"]) if user else None

    def issue(self, name: str, kind: CredentialKind) -> str:
        secret = secrets.token_urlsafe(32)
        values = {"digest": _digest(secret), "kind": kind, "used_at": datetime.now(UTC)}
        with self.engine.begin() as connection:
            connection.execute(
                insert(CREDENTIALS).values(user=_existing_name(connection, name), **values)
            )
        return secret

    def revoke(self, name: str, *kinds: CredentialKind) -> None:
        with self.engine.begin() as connection:
            theirs = CREDENTIALS.c.user == _existing_name(connection, name)
            connection.execute(delete(CREDENTIALS).where(theirs, CREDENTIALS.c.kind.in_(kinds)))

    def forget(self, secret: str) -> bool:
        this = delete(CREDENTIALS).where(CREDENTIALS.c.digest == _digest(secret))
        with self.engine.begin() as connection:
            return bool(connection.execute(this).rowcount)

    def holder(
        self, secret: str, kind: CredentialKind, idle: timedelta | None, *, uses: bool
    ) -> User | None:
        """The user whose credential this is, unless it has been unused for longer than `idle`.

        Only a request that `uses` it restarts the idle timeout.
        """
        this = (CREDENTIALS.c.digest == _digest(secret)) & (CREDENTIALS.c.kind == kind)
        holders = select(USERS.c.name, USERS.c.role, CREDENTIALS.c.used_at)
        if not (found := self._row(holders.where(this, USERS.c.name == CREDENTIALS.c.user))):
            return None
        now = datetime.now(UTC)
        unused = now - datetime.fromisoformat(found["used_at"])
        if idle and unused > idle:
            # It has ended even if the database cannot be written.
            with contextlib.suppress(DBAPIError):
                self.forget(secret)
            return None
        if uses and unused > _RECORD_USE_EVERY:
            with self.engine.begin() as connection:
                connection.execute(update(CREDENTIALS).where(this).values(used_at=now))
        return User(found["name"], found["role"])

    def redeem(self, link: str) -> User | None:
        user = self.holder(link, "link", _LINK_LIFETIME, uses=False)
        return user if user and self.forget(link) else None
