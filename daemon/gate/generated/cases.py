"""What the builders of scenarios share."""

from collections.abc import Iterator
from datetime import date
from typing import Any

# A scenario as its file would have it, or else what the clinic lacks for one.
Case = dict[str, Any] | str
Cases = Iterator[tuple[str, Case]]
RUTH = {"name": "Ruth Alvarez", "born": date(1948, 3, 14)}
