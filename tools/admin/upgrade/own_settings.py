"""The upgrade steps for clinicline.toml, which is otherwise the clinic's own."""

import tomlkit

from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.settings.speech import AsrSettings
from clinicline.daemon.settings.upgrade.files import Carried, Note, NoteKind, saved_like, text_of

_CHOSEN_BY_CORES = ("model", "second_model", "workers", "threads")


def carry_settings(carried: Carried) -> None:
    """For a folder that version 0.1.0 wrote, which detected the language with asr.second_model."""
    own = carried.own[FILE_NAME]
    document = tomlkit.parse(text_of(own))
    asr = document.get("asr", {})
    for key in _CHOSEN_BY_CORES:
        if key in asr:
            why = "yours stays. Remove it if you set it only to match your server"
            carried.notes.append(Note(NoteKind.check, FILE_NAME, f"asr.{key}", why))
    model = str(asr.get("second_model", ""))
    is_multilingual = model.startswith("openai/whisper-") and ".en" not in model
    if is_multilingual and "language_model" not in asr and model != AsrSettings().language_model:
        asr["language_model"] = model
        carried.files[FILE_NAME] = saved_like(own, tomlkit.dumps(document))
