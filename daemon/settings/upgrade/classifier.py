"""Replaces the weights that version 0.1.0 kept in classifier.npz with the examples behind them."""

from pathlib import Path

from clinicline.daemon.settings.upgrade.files import Carried, Note, NoteKind
from clinicline.daemon.triage import own_examples
from clinicline.daemon.triage.cases import CaseError
from clinicline.daemon.triage.own_examples import SOURCE_FILE, TRAINED_FILE


def carry_classifier(carried: Carried, source: Path, *, may_be_newer: bool) -> None:
    """`may_be_newer` says that `source` has been trained on since these weights were."""
    stored = carried.files.get(TRAINED_FILE)
    if stored is None or not own_examples.holds_weights(stored):
        return
    if own_examples.is_released(stored):
        del carried.files[TRAINED_FILE]
    elif not source.exists():
        del carried.files[TRAINED_FILE]
        why = f"it cannot be used without {SOURCE_FILE}. Restore that, and run `triage train`"
        carried.notes.append(Note(NoteKind.dropped, TRAINED_FILE, "", why))
    else:
        try:
            examples = own_examples.read_own_examples(source)
        except CaseError as error:
            carried.notes.append(Note(NoteKind.left, TRAINED_FILE, "", str(error).rstrip(".")))
            return
        carried.files[TRAINED_FILE] = own_examples.to_bytes(examples)
        if may_be_newer:
            why = f"it is rebuilt from {SOURCE_FILE}, which may have changed since this version"
            carried.notes.append(Note(NoteKind.check, TRAINED_FILE, "", why))
