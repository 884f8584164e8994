import shutil

import pytest

from clinicline.models import library as library_module
from clinicline.models.asr import RecognizerSetup
from clinicline.models.library import Library, ModelError
from tests.support.audio import speech

TINY = "openai/whisper-tiny.en"


def test_a_missing_model_says_how_to_get_it(tmp_path):
    with pytest.raises(ModelError, match="clinicline models fetch"):
        Library(tmp_path).whisper(TINY)


def test_a_failed_download_leaves_nothing_behind(tmp_path, monkeypatch):
    def cut_off(_, folder):
        (folder / "model.bin").write_bytes(b"half")
        raise ConnectionError("the network went away")

    monkeypatch.setattr(library_module, "_download_whisper", cut_off)
    with pytest.raises(ModelError, match="the network went away"):
        Library(tmp_path).whisper(TINY, fetch=True)
    assert list(tmp_path.iterdir()) == []


def test_a_converted_model_copied_elsewhere_runs_by_its_path(library, tmp_path):
    copy = shutil.copytree(library.whisper(TINY), tmp_path / "ours")
    folder = Library(tmp_path / "empty").whisper(str(copy))
    recognizer = RecognizerSetup(folder).load()
    assert "see the doctor" in recognizer.transcribe(speech("I would like to see the doctor.")).text
