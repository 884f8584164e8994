"""The last step: teaches one Whisper's decoder to hear audio that has little padding.

The encoder is left as it is, so what it knows of real voices cannot be worn away by synthetic ones.
For the same reason the unchanged decoder is a teacher on ordinary words. The script teaches the
rest: to stop where the audio does, to write numbers as they were said, to guess no word from its
first sound, and to end with a full stop only when the answer is finished.
"""

import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
import ctranslate2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from clinicline.models.convert import WHISPER_FILES, convert_whisper
from clinicline.models.library import PINNED_REVISIONS
from clinicline.models.vocabulary import cut_tokenizer
from clinicline.models.whisper import ADAPTED_PADDING, MODEL_RATE
from clinicline.tools.train.adapters import whisper
from clinicline.tools.train.adapters.corpus import Recording, read_lines, read_recordings
from clinicline.tools.train.adapters.crops import Crop, random_crop
from clinicline.tools.train.adapters.telephone import Telephone
from clinicline.tools.train.adapters.whisper import EMBEDDINGS, Weights

_PADDING_FRAMES = 100 * ADAPTED_PADDING // MODEL_RATE
_RANK = 16
_LEARNING_RATE = 1.5e-3
_WARM_UP = 0.03
_BATCH = 12
# Crops of like length are batched together, out of so many batches' worth.
_SORTED_BATCHES = 16
_TEACHERS_SHARE = 0.5
# The teacher writes these as digits or with hyphens, so it is not followed on them.
_NOT_TAUGHT = re.compile(
    r"(?i)[b-hj-z]\W*|(?:oh|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|hundred|thousand|first|second|third|double|triple|[ap]m|\w+(?:teen|ty|th))(?:-\w+)?\W*"
)


@dataclass(frozen=True)
class _Targets:
    tokens: Tensor
    # The places whose next token is to be learnt, and the teacher's share in each.
    rows: Tensor
    columns: Tensor
    taught: Tensor


class _Labeller:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._encode = cache(
            lambda word: tokenizer.encode(" " + word, add_special_tokens=False).ids
        )
        self._ids = tokenizer.get_vocab()

    def _mark(self, name: str) -> int:
        return self._ids[f"<|{name}|>"]

    def _row(self, crop: Crop) -> tuple[list[int], list[float]]:
        """The tokens, and the teacher's share in each one that follows the prompt."""
        tokens = [token for word in crop.prompt.split() for token in self._encode(word)]
        tokens = [self._mark("startofprev"), *tokens] if tokens else []
        tokens += [self._mark("startoftranscript"), self._mark("notimestamps")]
        shares = []
        is_lost = not crop.starts_whole
        for at, word in enumerate(crop.words, 1):
            is_odd = bool(_NOT_TAUGHT.fullmatch(word))
            is_cut = at == len(crop.words) and not crop.ends_whole
            share = _TEACHERS_SHARE if crop.is_example and not (is_odd or is_lost or is_cut) else 0
            is_lost = is_odd
            tokens += self._encode(word)
            shares += [share] * len(self._encode(word))
            if word[-1] in ",.?!":
                shares[-1] = 0
        return [*tokens, self._mark("endoftext")], [*shares, 0]

    def targets(self, crops: Sequence[Crop]) -> _Targets:
        labelled = [self._row(crop) for crop in crops]
        width = max(len(tokens) for tokens, _ in labelled)
        places = [
            (row, column, share)
            for row, (tokens, shares) in enumerate(labelled)
            for column, share in enumerate(shares, len(tokens) - len(shares) - 1)
        ]
        padded = [tokens + [0] * (width - len(tokens)) for tokens, _ in labelled]
        return _Targets(torch.tensor(padded), *map(torch.tensor, zip(*places, strict=True)))


def _batches(
    folder: Path, recordings: Sequence[Recording], triage_share: float
) -> Iterator[list[Crop]]:
    terms = json.loads((folder / "terms.json").read_bytes())
    lines = read_lines(folder / "script.json.gz")
    while True:
        crops = [
            random_crop(lines[each.line], each, terms, for_triage=random.random() < triage_share)
            for each in random.sample(recordings, _BATCH * _SORTED_BATCHES)
        ]
        crops.sort(key=lambda crop: crop.end_s - crop.start_s + len(crop.prompt) / 40)
        batches = [crops[at : at + _BATCH] for at in range(0, len(crops), _BATCH)]
        yield from random.sample(batches, len(batches))


def _encoded(
    encoder: ctranslate2.models.Whisper, wave: Tensor, frames: Tensor
) -> tuple[Tensor, Tensor]:
    """Each row by itself and in int8, as on a call. Also gives which of the rows are audio."""
    rows = []
    for mels, length in zip(whisper.log_mel(wave), frames.tolist(), strict=True):
        silence = mels[:, -1:].expand(-1, _PADDING_FRAMES)
        padded = torch.cat([mels[:, :length], silence], 1)
        features = ctranslate2.StorageView.from_array(padded[None].numpy())
        rows.append(torch.from_numpy(np.array(encoder.encode(features)))[0])
    audio = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return audio, torch.arange(audio.shape[1]) < (frames[:, None] + _PADDING_FRAMES) // 2


def _loss(teacher: Weights, student: Weights, audio: Tensor, kept: Tensor, to: _Targets) -> Tensor:
    words = teacher[EMBEDDINGS].T
    guessed = whisper.decode(student, to.tokens, audio, kept)[to.rows, to.columns] @ words
    truth = to.tokens[to.rows, to.columns + 1]
    loss = (functional.cross_entropy(guessed, truth, reduction="none") * (1 - to.taught)).sum()
    if (is_taught := to.taught > 0).any():
        rows, places = to.rows[is_taught].unique(return_inverse=True)
        states = whisper.decode(teacher, to.tokens[rows], audio[rows], kept[rows])
        believed = (states[places, to.columns[is_taught]] @ words).softmax(1)
        apart = functional.cross_entropy(guessed[is_taught], believed, reduction="sum")
        loss = loss + _TEACHERS_SHARE * apart
    return loss / (10 * len(audio))


def train(folder: Path, checkpoint: Path, steps: int, triage_share: float) -> Weights:
    kept_tokens = json.loads((folder / "tokens.json").read_bytes())
    recordings = list(read_recordings(folder))
    telephone = Telephone(recordings)
    tokenizer = cut_tokenizer((checkpoint / "tokenizer.json").read_text(), kept_tokens)
    labeller = _Labeller(Tokenizer.from_str(tokenizer))
    with tempfile.TemporaryDirectory() as converted:
        convert_whisper(checkpoint, Path(converted))
        threads = torch.get_num_threads()
        encoder = ctranslate2.models.Whisper(converted, compute_type="int8", intra_threads=threads)
    stored = load_file(checkpoint / "model.safetensors").items()
    teacher = {name.removeprefix("model."): each for name, each in stored if ".decoder." in name}
    teacher[EMBEDDINGS] = teacher[EMBEDDINGS][kept_tokens]
    adapter = whisper.new_adapter(teacher, _RANK)
    optimiser = torch.optim.AdamW(adapter.values(), betas=(0.9, 0.98), fused=True)

    click.echo(f"{len(recordings)} recordings")
    losses = []
    for step, batch in zip(
        range(1, steps), _batches(folder, recordings, triage_share), strict=False
    ):
        audio, kept = _encoded(encoder, *telephone.hear(batch))
        student = whisper.adapted(teacher, adapter)
        loss = _loss(teacher, student, audio, kept, labeller.targets(batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(adapter.values(), 1)
        done = step / steps
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, 1 - done)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 50 == 0:
            click.echo(f"Step {step} of {steps}: loss {np.mean(losses[-50:]):.3f}")
    trained = {name: each.detach().half() for name, each in adapter.items()}
    return trained | {"tokens": torch.tensor(kept_tokens, dtype=torch.int32)}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("model")
@click.option("--steps", default=1000)
@click.option("--triage-share", default=0.5, help="Of the passes, how many are like triage's.")
def main(folder: Path, model: str, steps: int, triage_share: float) -> None:
    """MODEL is the hub name of an English Whisper. Its adapter is written into FOLDER."""
    random.seed(0)
    torch.manual_seed(0)
    revision = PINNED_REVISIONS[model]
    files = [Path(hf_hub_download(model, file, revision=revision)) for file in WHISPER_FILES]
    adapter = train(folder, files[0].parent, steps, triage_share)
    save_file(adapter, folder / f"{model.removeprefix('openai/')}.safetensors")


if __name__ == "__main__":
    main()
