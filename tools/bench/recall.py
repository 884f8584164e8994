"""Searches of patient memory: whether the answer is in the first five facts, and how fast."""

import json
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import click
import numpy as np
from sqlalchemy import insert, select

from clinicline.daemon.listeners.transcript import Episode, Said
from clinicline.daemon.memory.embeddings import unpacked
from clinicline.daemon.memory.memory import Memory
from clinicline.daemon.practice.interface import Contact, Medication, Patient
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import FACTS, LINKS

CASES = Path(__file__).with_name("cases")
_BEGAN = datetime(2026, 1, 5, 15, tzinfo=UTC)
_TOP = 5


class RecallBench:
    def __init__(self, cases: str) -> None:
        self.snapshot = load_snapshot(None, demo=True)
        self.store = Store(Path(), None, scratch_copy(None))
        self.memory = Memory(self.store, self.snapshot)
        rows = (CASES / f"recall_{cases}.jsonl").read_text().splitlines()
        self.cases = [
            (self._remember(n, case), case) for n, case in enumerate(map(json.loads, rows))
        ]

    def _remember(self, number: int, case: Row) -> Patient:
        """Each line is a verified patient's turn, noted as at the end of a call."""
        contacts = tuple(Contact(c["name"].split()[0], "", c["relation"]) for c in case["contacts"])
        drugs = tuple(Medication(name.lower()) for name in case["medications"])
        patient = Patient(
            f"p{number}", "Zelda", "Quill", date(1945, 5, 5), contacts=contacts, medications=drugs
        )
        for call in case["calls"]:
            lines = (
                {"at": 10 * at, "text": text} for at, text in enumerate(call["lines"].values())
            )
            said = [Said((line,), "", [{"type": "verified"}]) for line in lines]
            record: Row = {"id": f"{number}d{call['day']}", "state": None, "handoffs": []}
            record["started_at"] = (_BEGAN + timedelta(call["day"])).isoformat()
            self.memory.note(record, [(Episode(0, said, patient), [])])
        return patient

    def results(self) -> Iterator[tuple[Row, dict[str, list[str]], set[str]]]:
        """Each question; the lines that each method gives; and those marked as superseded."""
        vectors = self.memory.embeddings
        for patient, case in self.cases:
            ids = {text: key for call in case["calls"] for key, text in call["lines"].items()}
            lines = unpacked(list(map(vectors.of_fact, ids)))
            for question in case["questions"]:
                nearest = np.argsort(-vectors.nearness(question["question"], lines))[:_TOP]
                found = self.memory.recall(patient, question["question"], _TOP)
                methods = {"vectors alone": [[*ids.values()][at] for at in nearest]}
                methods["graph and vectors"] = [ids[fact["evidence"][0]] for fact in found]
                yield (
                    question,
                    methods,
                    {ids[f["evidence"][0]] for f in found if f["superseded_by"]},
                )


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--cases", type=click.Choice(["scoring", "development"]), default="scoring")
def accuracy(cases: str) -> None:
    """Recall at 5 is the share of a question's answer lines in the first five, averaged."""
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for question, methods, marked in RecallBench(cases).results():
        shares["graph and vectors"]["an answer marked as superseded"].append(
            bool(marked & {*question["answers"]})
        )
        for method, found in methods.items():
            share = len({*question["answers"]} & {*found}) / len(question["answers"])
            shares[method]["all"].append(share)
            shares[method][question["kind"]].append(share)
            if old := {*question.get("outdated", ())}:
                first = next((key for key in found if key in {*question["answers"], *old}), None)
                shares[method]["newer first"].append(first in question["answers"])
    for method, kinds in shares.items():
        figures = (
            f"{kind} {statistics.mean(each):.1%} of {len(each)}"
            for kind, each in sorted(kinds.items())
        )
        click.echo(f"{method}: {', '.join(figures)}")


def _fill(bench: RecallBench, store: Store, patients: int, calls: int) -> None:
    """Call by call, so that one patient's rows lie as far apart as they would after years."""
    with bench.store.engine.connect() as source:
        facts, links = (source.execute(select(table)).mappings().all() for table in (FACTS, LINKS))
    by_call: dict[str, dict[str, tuple[list[Row], list[Row]]]] = defaultdict(
        lambda: defaultdict(lambda: ([], []))
    )
    for part, rows in enumerate((facts, links)):
        for row in rows:
            by_call[row["patient_id"]][row["call_id"]][part].append(dict(row))
    histories = [list(each.values()) for each in by_call.values()]
    for call in range(calls):
        new_facts = []
        new_links = []
        for number in range(patients):
            history = histories[number % len(histories)]
            key = f"{number}c{call}"
            own = {"call_id": key, "patient_id": f"n{number}"}
            its_facts, its_links = history[call % len(history)]
            new_facts += [
                f | own | {"id": key + f["id"][-11:], "time": _BEGAN + timedelta(7 * call)}
                for f in its_facts
            ]
            new_links += [link | own | {"fact": key + link["fact"][-11:]} for link in its_links]
        with store.engine.begin() as connection:
            connection.execute(insert(FACTS), new_facts)
            connection.execute(insert(LINKS), new_links)


@main.command()
@click.option("--patients", default=10_000)
@click.option("--calls", default=50)
def speed(patients: int, calls: int) -> None:
    """From the question to the five facts, on SQLite. Each patient is asked about once."""
    bench = RecallBench("development")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        _fill(bench, store, patients, calls)
        memory = Memory(store, bench.snapshot)
        chance = random.Random(1)
        for number in chance.sample(range(patients), min(patients, 300)):
            like, case = bench.cases[number % len(bench.cases)]
            patient = replace(like, id=f"n{number}")
            began = time.perf_counter()
            assert (
                len(memory.recall(patient, chance.choice(case["questions"])["question"], _TOP))
                == _TOP
            )
            times.append(1000 * (time.perf_counter() - began))
        size = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e9
    median, p95 = np.percentile(times, (50, 95))
    click.echo(f"{size:.1f} GB: median {median:.1f} ms, p95 {p95:.1f}, worst {max(times):.1f}")


if __name__ == "__main__":
    main()
