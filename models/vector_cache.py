"""Text vectors kept on disk, one for each text, so that an edit embeds only what it changed."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Enough for the most pages that a clinic may have. The oldest go first.
_MOST_ROWS = 100_000
_SAVED_EVERY = 64

Vectors = NDArray[np.float32]


class VectorCache:
    """Never give it a caller's words. If the file cannot be used, everything is embedded afresh."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(self._path, timeout=5)

    def _load(self, keys: Sequence[bytes]) -> dict[bytes, Vectors]:
        found = {}
        with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(self._connect()) as db:
            for key in keys:
                if row := db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                    found[key] = np.frombuffer(row[0], np.float32)
        return found

    def _save(self, vectors: dict[bytes, Vectors]) -> None:
        rows = [(key, vector.tobytes()) for key, vector in vectors.items()]
        with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(self._connect()) as db:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            db.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                (_MOST_ROWS,),
            )
            db.commit()

    def vectors(
        self, model: str, texts: Sequence[str], embed: Callable[[list[str]], Vectors]
    ) -> Vectors:
        """A row for each text. Work is saved as it goes, so an interruption loses little."""
        keys = [hashlib.sha256(f"{model}\n{text}".encode()).digest()[:16] for text in texts]
        text_of = dict(zip(keys, texts, strict=True))
        known = self._load(list(text_of))
        missing = sorted(text_of.keys() - known.keys(), key=lambda key: len(text_of[key]))
        for start in range(0, len(missing), _SAVED_EVERY):
            batch = missing[start : start + _SAVED_EVERY]
            made = embed([text_of[key] for key in batch]).astype(np.float32)
            fresh = dict(zip(batch, made, strict=True))
            self._save(fresh)
            known |= fresh
        return np.array([known[key] for key in keys])
