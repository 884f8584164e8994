"""Picks from wordings.toml by seed. A quarter of the wordings are held out for scoring seeds."""

import random
import tomllib
from importlib.resources import files
from typing import Any

FIRST_SCORING_SEED = 1000
_WORDINGS = tomllib.loads(files(__package__).joinpath("wordings.toml").read_text("utf-8"))


def transcript(line: str) -> str:
    """A line that begins with @ names recorded prompts. Any other line is its own words."""
    return str(_WORDINGS["recorded"][line[1:]]) if line.startswith("@") else line


class SeededChoices(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._scoring = seed >= FIRST_SCORING_SEED

    def chance(self, share: float) -> bool:
        return self.random() < share

    def digits(self, count: int) -> str:
        return "".join(self.choices("0123456789", k=count))

    def several(self, path: str, count: int) -> list[str]:
        found: Any = _WORDINGS
        for name in path.split("."):
            found = found[name]
        allowed = [text for place, text in enumerate(found) if self._scoring or place % 4 != 3]
        return self.sample(allowed, min(count, len(allowed)))

    def line(self, path: str, /, **values: str) -> str:
        return self.several(path, 1)[0].format(**values)
