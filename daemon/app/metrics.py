"""The label values that the line process's metrics start with."""

from typing import get_args

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.records.types import OutboundOutcome, Outcome, Unreached


def start_series() -> None:
    """A series that exists from the start lets rate() see its first event."""
    for outcome in (*get_args(Outcome), "interrupted"):
        line_metrics.CALLS.labels(outcome)
        line_metrics.CARE_CALLS.labels(outcome)
    for outcome in get_args(Unreached):
        line_metrics.CARE_CALLS.labels(outcome)
    for ending in OutboundOutcome:
        line_metrics.OUTBOUND.labels(ending.value)
    for outcome in ("taken", "unanswered", "called_off"):
        line_metrics.PAGES.labels(outcome)
    for reason in ("capacity", "with_staff", "draining", "loop", "source"):
        line_metrics.REFUSED.labels(reason)
    for purpose in ("emergency", "urgent", "unheard", "routine"):
        for result in (
            "referred",
            "bridged",
            "unknown",
            "caller_hung_up",
            "no_answer",
            "interrupted",
        ):
            line_metrics.TRANSFERS.labels(purpose, result)
    for stage in (
        "dsp",
        "asr",
        "second_asr",
        "recheck_asr",
        "language_asr",
        "audio_to_words",
        "triage",
        "audio_to_transfer",
        "ring",
    ):
        line_metrics.STAGE_SECONDS.labels(stage)
