"""The [state], [store] and [retention] sections of clinicline.toml."""

import re
from pathlib import Path

from pydantic import (
    Field,
    SecretStr,
    field_validator,
)

from clinicline.config import Section


class StateSettings(Section):
    dir: Path = Path("state")
    """The folder for the database, the spool, recordings and the gate's versions."""


class StoreSettings(Section):
    url: SecretStr = SecretStr("")
    """A PostgreSQL database that several daemons share, like
    `"postgresql://user:password@db.example/clinicline"`. If empty, the database is a SQLite file in
    the state folder."""

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        shape = r"postgres(?:ql)?(?:\+\w+)?://(?:[^@/]*@)?(?:\[[\w:]+\]|[\w.-]*)(?::\d+)?/[\w-]+(?:\?\S*)?"
        if url and not re.fullmatch(shape, url.get_secret_value()):
            raise ValueError(
                "write it like postgresql://user:password@db.example/clinicline, "
                "with @ and / in the password as %40 and %2F"
            )
        return url


class RetentionSettings(Section):
    recording_days: int = Field(default=90, ge=0, le=36500)
    """The days to keep recordings."""
    call_days: int = Field(default=0, ge=0, le=36500)
    """The days to keep calls, with their transcripts, flags and notes, and past visits."""
    safety_copy_days: int = Field(default=30, ge=0, le=36500)
    """The days to keep the copy of the database that is made before a migration or a restore."""
