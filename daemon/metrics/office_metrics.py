"""The office process's Prometheus metrics."""

import shutil
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

_REGISTRY = CollectorRegistry()
ProcessCollector(namespace="clinicline_office", registry=_REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"clinicline_{name}", meaning, labels, registry=_REGISTRY)


STORE_UP = _gauge("store_up", "1 if records reach the database")
NODES = _gauge("nodes_alive", "Daemons that share the database, this one included")
QUALITY_DROPPED = _gauge("quality_dropped", "1 if calls grade worse than on the version before")
ALERTS_OPEN = _gauge("alerts_open", "Alerts not acknowledged", "kind")
REQUESTS_OPEN = _gauge("requests_open", "Requests not yet done")
UNDELIVERED = _gauge("alerts_undelivered", "Open alerts that the webhook has not taken")
QUEUE_UNACKNOWLEDGED = _gauge("queue_unacknowledged", "Emergency and urgent items not taken")
QUEUE_OPEN = _gauge("queue_open", "Items in the queue")
OUTBOUND_WAITING = _gauge(
    "outbound_waiting", "Outbound tasks that wait for their turn or their hour"
)
_DISK_FREE = _gauge("disk_free_bytes", "Room left for the state folder")
_DISK_SIZE = _gauge("disk_size_bytes", "The size of the state folder's file system")
GRADED = Counter("clinicline_calls_graded_total", "Calls graded", ["verdict"], registry=_REGISTRY)
LISTENER_RESTARTS = Counter(
    "clinicline_listener_restarts_total", "Listeners replaced", ["listener"], registry=_REGISTRY
)


def scrape(state: Path) -> bytes:
    disk = shutil.disk_usage(state)
    _DISK_FREE.set(disk.free)
    _DISK_SIZE.set(disk.total)
    return generate_latest(_REGISTRY)
