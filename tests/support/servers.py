"""Debian's PostgreSQL, Kamailio and Prometheus, each on a free port of loopback."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import httpx
import psycopg
import pytest

from clinicline.config import SHIPPED
from clinicline.tools.sim.ports import free_port
from tests.support.audio import needs
from tests.support.sipp import until


@contextlib.contextmanager
def running(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT if "postgres" in str(command[0]) else signal.SIGTERM)
        process.wait(90)


class Postgres:
    def __init__(self):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not self._programs:
            pytest.skip("postgresql is not installed")
        self._folder = Path(tempfile.mkdtemp())
        self._port = free_port()
        self._names = itertools.count()
        self._running = contextlib.ExitStack()
        # It refuses to run as root.
        self._as = {"cwd": "/"} | ({} if os.geteuid() else {"user": "postgres"})
        if "user" in self._as:
            shutil.chown(self._folder, "postgres")
        options = ["--username=clinic", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        command = [self._programs, *options, self._folder / "data"]
        subprocess.run(command, check=True, capture_output=True, **self._as)

    def _url(self, name):
        return f"postgresql://clinic@127.0.0.1:{self._port}/{name}"

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True

    def start(self):
        command = [self._programs.with_name("postgres"), "-D", self._folder / "data"]
        command += ["-h", "127.0.0.1", "-p", self._port, "-k", self._folder]
        self._running.enter_context(running(command, self._folder / "log", **self._as))
        until(self._answers, "PostgreSQL")

    def stop(self):
        self._running.close()

    def new_database(self):
        name = f"clinic{next(self._names)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)


@contextlib.contextmanager
def kamailio(folder, nodes):
    """With the shipped config. Gives its address."""
    program = shutil.which("kamailio", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("kamailio is not installed")
    address = f"127.0.0.1:{free_port()}"
    listed = folder / "dispatcher.list"
    listed.write_text("".join(f"1 sip:{node}\n" for node in nodes))
    command = [program, "-DD", "-E", "-f", SHIPPED / "cluster" / "kamailio.cfg", "-Y", folder]
    command += ["-A", f"LISTEN=udp:{address}", "-A", "PBX=127.0.0.1/32", "-A", f'NODES="{listed}"']
    with running(command, folder / "kamailio.log", start_new_session=True):
        yield address


@contextlib.contextmanager
def prometheus(folder, target):
    """With the shipped config and rules. Gives a function that asks its API."""
    needs("prometheus")
    shutil.copytree(SHIPPED / "monitoring", folder, dirs_exist_ok=True)
    config = folder / "prometheus.yml"
    address = f"127.0.0.1:{free_port()}"
    config.write_text(config.read_text().replace("127.0.0.1:8080", target).replace("15s", "1s"))

    def ask(route, **parameters):
        with contextlib.suppress(httpx.ConnectError):
            url = f"http://{address}/api/v1/{route}"
            reply = httpx.get(url, params=parameters, trust_env=False)
            return reply.status_code != 503 and reply.raise_for_status().json()["data"]

    command = ["prometheus", f"--config.file={config}", f"--web.listen-address={address}"]
    with running([*command, f"--storage.tsdb.path={folder / 'data'}"], folder / "log"):
        until(lambda: (ask("query", query="up == 1") or {}).get("result"), "a scrape")
        yield ask
