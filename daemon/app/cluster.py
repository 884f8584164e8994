"""For daemons that share a database: sends heartbeats, and takes over from a silent node."""

import logging
import math
from collections.abc import Callable
from datetime import UTC, datetime

from clinicline.daemon.store.nodes import SILENT_S, Nodes
from clinicline.daemon.store.store import Store

log = logging.getLogger(__name__)

_BEAT_S = 2


class Cluster:
    def __init__(self, store: Store, take_over_actions: Callable[[str], None]) -> None:
        self.alive = 1
        self._store = store
        self._take_over_actions = take_over_actions
        self._nodes = Nodes(store.engine)
        self._beat_at = -math.inf
        self._connected_at = -math.inf

    def trusts_silence(self, now: float) -> bool:
        """After the database was down every node looks dead, until it has had time to come back."""
        return now - self._beat_at <= SILENT_S / 2 and now - self._connected_at > SILENT_S

    def tick(self, now: float) -> None:
        if not self._store.node or now - self._beat_at < _BEAT_S:
            return
        self._nodes.beat(self._store.node)
        if now - self._beat_at > SILENT_S / 2:
            self._connected_at = now
        self._beat_at = now
        self.alive = len(self._nodes.alive())
        if not self.trusts_silence(now):
            return
        for node in self._nodes.silent():
            log.warning("The node %s is silent. Taking over its calls and actions.", node)
            self._store.close_interrupted(datetime.now(UTC), node)
            self._take_over_actions(node)
            self._nodes.forget(node)
