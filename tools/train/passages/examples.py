"""Reads the example pages in config/lang/<code>/faqs, whose README gives the format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clinicline.config import SHIPPED

_NO_ANSWER = "none"


@dataclass
class Entry:
    heading: str
    text: str = ""
    questions: list[str] = field(default_factory=list)


@dataclass
class Faq:
    """One practice's page."""

    entries: list[Entry] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)

    @property
    def questions(self) -> list[str]:
        return [*(each for entry in self.entries for each in entry.questions), *self.unanswered]


def _read(path: Path) -> Iterator[Faq]:
    for page in f"\n{path.read_text('utf-8')}".split("\n# ")[1:]:
        faq = Faq()
        for block in page.split("\n## ")[1:]:
            heading, *lines = block.splitlines()
            questions = [line.removeprefix("- ") for line in lines if line.startswith("- ")]
            text = " ".join(line for line in lines if not line.startswith("- ")).strip()
            if heading == _NO_ANSWER:
                faq.unanswered += questions
            elif text and questions:
                faq.entries.append(Entry(heading, text, questions))
            else:
                raise ValueError(f'{path}: "{heading}" needs a text and some questions.')
        yield faq


def all_faqs(language: str) -> list[Faq]:
    paths = sorted((SHIPPED / "lang" / language / "faqs").glob("*.txt"))
    return [faq for path in paths for faq in _read(path)]
