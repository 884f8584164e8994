"""same_day.toml: the complaints that are booked for today, checked against their own examples."""

from collections.abc import Iterator
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError, load_section
from clinicline.daemon.lang.templates import check_words, matcher_of
from clinicline.daemon.triage.complaints import Complaint, ComplaintReader, SameDayFile
from clinicline.daemon.triage.rulebook import Rulebook

SAME_DAY_FILE = "same_day.toml"


def load_same_day(path: Path) -> SameDayFile:
    source = load_section(SameDayFile, path)
    groups = {}
    for name, complaint in source.complaint.items():
        place = f"complaint.{name}"
        groups[f"{place}.said"] = complaint.said
        groups[f"{place}.unless"] = complaint.unless
        groups[f"{place}.red_flags"] = complaint.red_flags
        try:
            check_words(f"{place}.question", complaint.question, set())
            check_words(f"{place}.safety_net", complaint.safety_net, set())
        except ValueError as error:
            raise ConfigError(f"{path}: {error}.") from None
    # It names any malformed pattern. The lists of rules.toml are left out, so that an edit there
    # cannot break this file.
    matcher_of(path, groups, source.words)
    return source


def _faults(reader: ComplaintReader, name: str, complaint: Complaint) -> Iterator[str]:
    for example in complaint.must_fire:
        if name not in reader.matched(example):
            yield f'"{example}" must fire, and does not'
    for example in complaint.must_not_fire:
        if name in reader.matched(example):
            yield f'"{example}" fires, and must not'
    for example in complaint.must_flag:
        if not reader.flagged(example, [name]):
            yield f'"{example}" must be a red flag, and is not'


def check_same_day(folder: Path | None, source: SameDayFile, rulebook: Rulebook) -> None:
    """Raises ConfigError if an example fails. Denials and the past are read by the rules' cues."""
    path = (folder or SHIPPED) / SAME_DAY_FILE
    if not path.exists():
        # A file that the clinic has never had must not keep its daemon from starting.
        return
    reader = ComplaintReader(source, rulebook.reader)
    faults = [
        f"{path}: complaint.{name}: {fault}."
        for name, complaint in source.complaint.items()
        for fault in _faults(reader, name, complaint)
    ]
    if faults:
        raise ConfigError("\n".join(faults))
