"""How fast a real daemon serves the console's pages, with many calls in its store."""

import contextlib
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import httpx
from sqlalchemy import Engine, insert, select

from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store.accounts import Accounts
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import CALL_INDEX, CALLS, ITEMS
from clinicline.models.tts import Voice
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.demo.console import add_sample_calls
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.ports import free_port

_PAGES = ("/", "/today", "/calls", "/calls?q=lisinopril", "/calls?q=zebra")
_LOADS = 30
_BATCH = 5000


def _multiply(engine: Engine, calls: int, open_calls: int) -> None:
    """Copies of the sample calls, one every ten minutes, each with its items."""
    with engine.begin() as connection:
        samples = {
            table: [dict(row) for row in connection.execute(select(table)).mappings()]
            for table in (CALLS, CALL_INDEX, ITEMS)
        }
        for first in range(0, calls, _BATCH):
            for table, rows in samples.items():
                copies = []
                for number in range(first, min(first + _BATCH, calls)):
                    at = datetime.now(UTC) - timedelta(minutes=10 * number)
                    original = samples[CALLS][number % len(samples[CALLS])]["id"]
                    times = dict.fromkeys(("started_at", "raised_at", "changed_at"), at)
                    if number >= open_calls:
                        times["closed_at"] = at
                    for row in (r for r in rows if r.get("call_id", r.get("id")) == original):
                        ids = {
                            k: f"{number:012x}{row[k].removeprefix(original)}"
                            for k in row.keys() & {"id", "call_id"}
                        }
                        copies.append(row | ids | {key: at for key in times if key in row})
                connection.execute(insert(table), copies)


@click.command()
@click.option("--calls", default=100_000, show_default=True)
@click.option(
    "--open", "open_calls", default=1000, show_default=True, help="Calls whose items are open."
)
def main(calls: int, open_calls: int) -> None:
    settings = load_settings(None)
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as name:
        folder = Path(name)
        write_config_folder(folder, demo=True)
        add_sample_calls(folder, Voice(settings.library.voice(settings.tts.voice)))
        with contextlib.closing(Store(folder / "state")) as store:
            _multiply(store.engine, calls, open_calls)
            accounts = Accounts(store.engine)
            accounts.add("bench", "nurse", None)
            cookies = {"clinicline_login": accounts.issue("bench", "login")}
            click.echo(f"{calls:,} calls, {store.queue.counts(clinical=True)['open']:,} open items")
        with (
            LocalDaemon(folder, f"127.0.0.1:{free_port()}") as daemon,
            httpx.Client(base_url=f"http://{daemon.http}", cookies=cookies, trust_env=False) as web,
        ):
            for page in _PAGES:
                times = []
                for _ in range(_LOADS):
                    began = time.perf_counter()
                    web.get(page, timeout=30).raise_for_status()
                    times.append(1000 * (time.perf_counter() - began))
                click.echo(
                    f"{page:<22} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f}"
                )


if __name__ == "__main__":
    main()
