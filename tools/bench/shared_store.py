"""How many call records a second one PostgreSQL server takes from several nodes."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import click

from clinicline.daemon.records.types import CallRecord, TranscriptLine, new_id
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.store import Store

_NODES = 8
_SECONDS = 20
_LINES = 40
_WORDS = "I would like to book a check up with Doctor Miller, next Tuesday morning."


def _open(state: str, url: str) -> Store:
    return Store(Path(state), Settings.model_validate({"store": {"url": url}}))


def _node(url: str) -> float:
    """Each call is saved again at every line, and then read back, as the listeners do."""
    with tempfile.TemporaryDirectory() as state:
        store = _open(state, url)
        saves = 0
        began = time.monotonic()
        while time.monotonic() - began < _SECONDS:
            call = CallRecord(
                id=new_id(),
                revision=0,
                caller="2025550100",
                started_at=datetime.now(UTC),
                config_digest="",
                events=[],
                transcript=[],
            )
            for revision in range(_LINES):
                call.revision = revision
                call.transcript.append(TranscriptLine(at=0, speaker="caller", text=_WORDS))
                store.save(call)
                store.call(call.id)
                store.index.mark_read(call.id, 1)
            saves += _LINES
        return saves / (time.monotonic() - began)


@click.command()
@click.argument("url")
def main(url: str) -> None:
    """URL names an empty PostgreSQL database, which this fills."""
    with tempfile.TemporaryDirectory() as state:
        store = _open(state, url)
        if store.calls(1):
            raise click.UsageError("That database has calls in it. Name an empty one.")
        store.close()
    with ProcessPoolExecutor(_NODES) as nodes:
        click.echo(f"{sum(nodes.map(_node, [url] * _NODES)):.0f} saves a second, {_NODES} nodes")


if __name__ == "__main__":
    main()
