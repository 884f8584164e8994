"""Work that another process is doing. A call looks at it on each tick, and never waits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Ticket:
    done: bool = False
    failed: bool = False
    cancelled: bool = False
    value: Any = None
    parts: list[str] = field(default_factory=list)  # of an answer that is still coming
    on_cancel: Callable[[], None] = lambda: None

    def cancel(self) -> None:
        if not (self.done or self.failed or self.cancelled):
            self.cancelled = True
            self.on_cancel()
