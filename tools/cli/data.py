"""Commands to back up and restore, and to export or erase one patient."""

import json
import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    operator,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.store.export import TheirCalls
    from clinicline.daemon.store.store import Store

_file = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
_patient = click.argument("patient_id", metavar="ID")
_also = click.option(
    "--call",
    "also",
    multiple=True,
    metavar="ID",
    help="Also include the call with this id, which was left out as uncertain. It can be repeated.",
)


@click.command()
@_file
@config_option
def backup(file: Path) -> None:
    """Back up the database, recordings and config files.

    FILE is the tar file to write. Calls can go on meanwhile. The backup holds patient data, is not
    encrypted, and leaves out the secrets folder.
    """
    from clinicline.daemon.store.audit import Audit
    from clinicline.tools.admin.backup import back_up

    with opened_store() as store:
        back_up(store.engine, load_settings(config_folder()), config_folder(), file)
        Audit(store.engine).add(operator(), "made a backup")
    click.echo(f"Wrote {file}. It holds patient data. Keep a copy of the secrets folder apart.")


@click.command()
@_file
@click.option(
    "--replace",
    is_flag=True,
    help="Replace a database that already has data. A safety copy of it is kept.",
)
@click.option(
    "--with-config",
    is_flag=True,
    help="Also overwrite the files in the config folder with those in the backup.",
)
@config_option
def restore(file: Path, replace: bool, with_config: bool) -> None:
    """Restore a backup, while the daemon is stopped.

    FILE is a file that `clinicline backup` wrote, or a safety copy from backups/ in the state
    folder.
    """
    from clinicline.daemon.store.audit import Audit
    from clinicline.daemon.store.database import StoreError
    from clinicline.daemon.store.store import Store
    from clinicline.tools.admin import backup as backups

    os.umask(0o077)
    with reporting(StoreError, StartError):
        settings = load_settings(config_folder())
        config = config_folder() if with_config else None
        with control_socket.sole_use_of(settings.state.dir):
            kept = backups.restore(file, settings, config, replace=replace)
            store = Store(settings.state.dir, settings)
            Audit(store.engine).add(operator(), "restored a backup")
            store.close()
    click.echo(f"Restored {file}." + (f" What it replaced is in {kept}." if kept else ""))


@click.group()
@config_option
def patients() -> None:
    """Read, export or erase what is stored about one patient."""


def _their_calls(store: "Store", patient_id: str, also: tuple[str, ...]) -> "TheirCalls":
    from clinicline.daemon.store.export import PatientExport

    if unknown := [call_id for call_id in also if not store.call(call_id)]:
        raise BadInput(f"No call has the id {unknown[0]}. See: clinicline calls list")
    patient_export = PatientExport(store.engine)
    calls = patient_export.calls(patient_id, also)
    if not (patient_export.patient(patient_id) or calls.sure or calls.doubtful):
        raise BadInput(f"No patient has the id {patient_id}. Use the id that was imported.")
    for call_id, why in calls.doubtful.items():
        click.echo(f"Call {call_id} is left out: {why}. Read it, and add --call {call_id}.")
    return calls


@patients.command()
@_patient
@_file
@_also
@config_option
def export(patient_id: str, file: Path, also: tuple[str, ...]) -> None:
    """Export a patient's records and recordings.

    ID is the patient's id, as it was imported or as the EHR has it. FILE is the zip file to write.
    It must not exist yet, and is not encrypted.
    """
    from clinicline.daemon.call.recording_files import AudioError, Seal, audio_file
    from clinicline.daemon.store.audit import Audit
    from clinicline.daemon.store.export import PatientExport

    with opened_store() as store, reporting(AudioError, OSError):
        settings = load_settings(config_folder())
        calls = _their_calls(store, patient_id, also).sure
        state = settings.state.dir
        record = json.dumps(
            PatientExport(store.engine).whole(patient_id, calls), indent=1, default=str
        )
        Audit(store.engine).add(operator(), "exported a patient", patient_id, " ".join(calls))
        seal = Seal(settings.calls.recording_key)
        archive = zipfile.ZipFile(file, "x")
        try:
            with archive:
                archive.writestr("record.json", record)
                for call_id in (each for each in calls if audio_file(state, each).exists()):
                    archive.writestr(f"audio/{call_id}.wav", seal.wav(state, call_id))
        except BaseException:
            file.unlink()
            raise
    click.echo(f"Wrote {file}, with {len(calls)} calls. It is not encrypted.")


@patients.command()
@_patient
@_also
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@config_option
def erase(patient_id: str, also: tuple[str, ...], yes: bool) -> None:
    """Permanently delete a patient's records, calls and recordings.

    ID is the patient's id, as it was imported or as the EHR has it. Backups, and what was sent to
    other services, are not erased.
    """
    from clinicline.daemon.call.recording_files import audio_file
    from clinicline.daemon.records import spool
    from clinicline.daemon.store import bulk, erasure
    from clinicline.daemon.store.database import SAFETY_COPIES

    with opened_store() as store:
        state = load_settings(config_folder()).state.dir
        calls = _their_calls(store, patient_id, also).sure
        if live := set(calls) & set(store.index.live()):
            raise click.ClickException(f"Call {min(live)} is in progress. Try again after it.")
        waiting = len(set(calls) & erasure.Erasure(store.engine).awaited())
        if not yes:
            still = f", {waiting} of them with open items in the queue" if waiting else ""
            click.confirm(
                f"Erase {patient_id}, their visits and {len(calls)} calls{still}?", abort=True
            )
        with bulk.safe_to_repeat():
            for gone in erasure.Erasure(store.engine).erase(patient_id, calls, operator()):
                for call_id in gone:
                    audio_file(state, call_id).unlink(missing_ok=True)
                spool.forget(state, gone)
                control_socket.ask(state, "forget", gone)
        if not erasure.Erasure(store.engine).scrub():
            click.echo("The database's log is in use. The daemon empties it within the hour.")
    click.echo(f"Erased {patient_id} and {len(calls)} calls. Your backups still hold them.")
    for copy in sorted((state / SAFETY_COPIES).glob("*")):
        click.echo(f"So may {copy}.")
