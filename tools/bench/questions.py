"""How often a question gets the passage that answers it, and none when no passage does.

Each line of a questions file is a JSON object with the question as `text`. Its answer is named by
`passage`, its heading, or by `says`, some of its words. A question with neither has no answer.
"""

import statistics
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click

from clinicline.config import SHIPPED
from clinicline.daemon.practice.retrieval import PassageMatch, PassageSearch
from clinicline.daemon.settings.content.pages import FOLDER, Passage, read_pages
from clinicline.daemon.settings.schema import load_settings
from clinicline.models.library import Library
from clinicline.tools.bench.corpus import rows_of

_CASES = Path(__file__).parent / "cases"
_EXISTING = click.Path(exists=True, path_type=Path)


def _is_answer(passage: Passage, row: dict[str, Any]) -> bool:
    if says := row.get("says"):
        return says.lower() in passage.text.lower()
    return bool(passage.heading == row.get("passage"))


def _result(found: PassageMatch | None, row: dict[str, Any]) -> str:
    if not (row.get("says") or row.get("passage")):
        return "unrelated passage" if found else "rightly refused"
    if not found:
        return "missed"
    return "right passage" if _is_answer(found.passage, row) else "wrong passage"


def _score(pages: tuple[Passage, ...], questions: Path, library: Library, *, misses: bool) -> None:
    search = PassageSearch(pages, library)
    tally = Counter[str]()
    for row in rows_of(questions):
        if (row.get("says") or row.get("passage")) and not any(_is_answer(p, row) for p in pages):
            tally["left out, as no page has its answer"] += 1
            continue
        found = search.search(row["text"])
        result = _result(found, row)
        tally[result] += 1
        if misses and not result.startswith("right"):
            click.echo(f"  {result}: {row['text']} {found.passage.heading if found else ''}")
    right = tally["right passage"] + tally["rightly refused"]
    asked = right + tally["missed"] + tally["wrong passage"] + tally["unrelated passage"]
    results = "; ".join(f"{count} {result}" for result, count in sorted(tally.items()))
    click.echo(f"{questions.parent.name}/{questions.name}: {right} of {asked} right. {results}")


class _EmptyCache(Library):
    def __init__(self, folder: Path, scratch: Path) -> None:
        super().__init__(folder)
        self._scratch = scratch

    @property
    def fits(self) -> Path:
        return self._scratch


def _time(pages: tuple[Passage, ...], questions: Path, library: Library, count: int) -> None:
    """The pages are repeated, with a number in each sentence so that none is found in the cache."""
    many = [
        replace(p, heading=f"{n} {p.heading}", text=f"{n} {p.text}".replace(". ", f". {n} "))
        for n, p in enumerate(islice(cycle(pages), count))
    ]
    edited = [replace(many[0], text="This has changed."), *many[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        empty = _EmptyCache(library.folder, Path(scratch))
        for name, passages in (("from nothing", many), ("again", many), ("after an edit", edited)):
            began = time.process_time()
            search = PassageSearch(passages, empty)
            click.echo(f"Indexing {count} passages {name}: {time.process_time() - began:.1f} s")
    costs = []
    for row in rows_of(questions):
        began = time.process_time()
        search.search(row["text"])
        costs.append((time.process_time() - began) * 1000)
    click.echo(f"A search: median {statistics.median(costs):.0f} ms, worst {max(costs):.0f} ms")


@click.command()
@click.argument("pages", type=_EXISTING, required=False)
@click.argument("questions", type=_EXISTING, required=False)
@click.option("--samples", is_flag=True, help="Keep the pages' sample questions.")
@click.option("--misses", is_flag=True, help="List each miss. Never use it on a scoring set.")
@click.option("--time", "count", type=click.IntRange(1), help="Time this many passages instead.")
def main(
    pages: Path | None, questions: Path | None, *, samples: bool, misses: bool, count: int | None
) -> None:
    """Asks the QUESTIONS of the folder PAGES. With neither, it runs the development cases."""
    if pages:
        cases = [(pages, questions or pages / "questions.jsonl")]
    else:
        cases = [(f, f / "questions.jsonl") for f in sorted((_CASES / "faq_development").iterdir())]
        cases.append((SHIPPED / "demo" / FOLDER, _CASES / "questions_development.jsonl"))
    library = load_settings(None).library
    for folder, path in cases:
        passages = read_pages(folder)
        if not samples:
            passages = tuple(replace(passage, questions=()) for passage in passages)
        if count:
            _time(passages, path, library, count)
            return
        _score(passages, path, library, misses=misses)


if __name__ == "__main__":
    main()
