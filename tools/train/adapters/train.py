"""The last step: teaches one Whisper to hear audio with no padding as it hears a full window.

The unchanged model is the teacher. It keeps what Whisper knows of real voices, which synthetic
speech alone would wear away. The script's own words teach the rest: letters and numbers as they
were said, no word guessed from its first sound, and a last mark only on a finished answer.
"""

import json
import random
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from clinicline.models.vocabulary import cut_tokenizer
from clinicline.tools.train.adapters import whisper
from clinicline.tools.train.adapters.corpus import KOKORO_RATE, read_lines, read_recordings
from clinicline.tools.train.adapters.crops import Crop, random_crop
from clinicline.tools.train.adapters.telephone import Telephone
from clinicline.tools.train.adapters.whisper import Weights

_BATCH = 96
# Crops of like length are batched together, out of so many batches' worth.
_SORTED_BATCHES = 6
_WARM_UP = 0.05
# The teacher writes these as digits or with hyphens, so it is not followed on them.
_NOT_TAUGHT = re.compile(
    r"(?i)[b-hj-z]\W*|(?:oh|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|hundred|thousand|first|second|third|double|triple|[ap]m|\w+(?:teen|ty|th))(?:-\w+)?\W*"
)


@dataclass(frozen=True)
class Recipe:
    rank: int
    rate: float
    teacher: float  # its share of the loss on free speech
    anchor: float  # how closely the encoder must keep to the teacher's


@dataclass(frozen=True)
class _Targets:
    tokens: Tensor
    scored: Tensor  # the places, in the flattened tokens, whose next token is to be learnt
    taught: Tensor  # for each of those, the teacher's share


class _Labeller:
    def __init__(self, tokenizer: Tokenizer, teacher: float, device: str) -> None:
        self._encode = cache(lambda word: tokenizer.encode(" " + word, add_special_tokens=False).ids)
        self._mark = lambda name: tokenizer.token_to_id(f"<|{name}|>")
        self._teacher = teacher
        self._device = device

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
            share = self._teacher if crop.is_example and not (is_odd or is_lost or is_cut) else 0
            is_lost = is_odd
            tokens += self._encode(word)
            shares += [share] * len(self._encode(word))
            if word[-1] in ",.?!":
                shares[-1] = 0
        return [*tokens, self._mark("endoftext")], [*shares, 0]

    def targets(self, crops: Sequence[Crop]) -> _Targets:
        rows = [self._row(crop) for crop in crops]
        width = -(-max(len(tokens) for tokens, _ in rows) // 32) * 32
        scored = [
            number * width + at
            for number, (tokens, shares) in enumerate(rows)
            for at in range(len(tokens) - len(shares) - 1, len(tokens) - 1)
        ]
        padded = [tokens + [0] * (width - len(tokens)) for tokens, _ in rows]
        taught = [share for _, shares in rows for share in shares]
        return _Targets(*(torch.tensor(each, device=self._device) for each in (padded, scored, taught)))


def _losses(
    teacher: Weights, student: Weights, wave: Tensor, frames: Tensor, targets: _Targets
) -> tuple[Tensor, Tensor]:
    """On the words, and on the encoder's output."""

    def logits(weights: Weights, audio: Tensor, kept: Tensor | None) -> Tensor:
        states = whisper.decode(weights, targets.tokens, audio, kept).flatten(0, 1)[targets.scored]
        return (states @ weights["decoder.embed_tokens.weight"].T).float()

    mels = whisper.log_mel(wave)
    kept = torch.arange(mels.shape[2], device=mels.device) < frames[:, None]
    padding = mels[:, :, -1:].expand(-1, -1, whisper.FULL_WINDOW_FRAMES - mels.shape[2])
    with torch.autocast(mels.device.type, torch.bfloat16, enabled=mels.is_cuda):
        with torch.no_grad():
            full = whisper.encode(teacher, torch.cat([mels, padding], 2), None)
            believed = logits(teacher, full, None).softmax(1)
        short = whisper.encode(student, mels, kept)
        guessed = logits(student, short, kept)
    truth = targets.tokens.flatten()[targets.scored + 1]
    on_words = torch.lerp(
        functional.cross_entropy(guessed, truth, reduction="none"),
        functional.cross_entropy(guessed, believed, reduction="none"),
        targets.taught.float(),
    )
    apart = (short - full[:, : short.shape[1]]).square().mean(2)
    return on_words.sum() / (10 * len(wave)), (apart * kept[:, ::2]).sum() / kept[:, ::2].sum()


def train(folder: Path, checkpoint: Path, recipe: Recipe, seconds: float) -> Weights:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    kept_tokens = json.loads((folder / "tokens.json").read_bytes())
    terms = json.loads((folder / "terms.json").read_bytes())
    lines = read_lines(folder / "script.json.gz")
    recordings = list(read_recordings(folder))
    hours = sum(len(each.pcm) for each in recordings) / KOKORO_RATE / 3600
    click.echo(f"{len(recordings)} recordings, {hours:.1f} hours")
    telephone = Telephone(recordings, device)
    tokenizer = cut_tokenizer((checkpoint / "tokenizer.json").read_text(), kept_tokens)
    labeller = _Labeller(Tokenizer.from_str(tokenizer), recipe.teacher, device)

    stored = load_file(checkpoint / "model.safetensors", device)
    teacher = {name.removeprefix("model."): each.float() for name, each in stored.items()}
    teacher["decoder.embed_tokens.weight"] = teacher["decoder.embed_tokens.weight"][kept_tokens]
    adapter = whisper.new_adapter(teacher, recipe.rank)
    optimiser = torch.optim.AdamW(adapter.values(), betas=(0.9, 0.98), fused=True)

    batches: list[list[Crop]] = []
    step = 0
    began = time.monotonic()
    while (done := (time.monotonic() - began) / seconds) < 1:
        if not batches:
            chosen = random.choices(recordings, k=_BATCH * _SORTED_BATCHES)
            crops = [random_crop(lines[each.line], each, terms) for each in chosen]
            crops.sort(key=lambda crop: crop.end_s - crop.start_s)
            batches = [crops[at : at + _BATCH] for at in range(0, len(crops), _BATCH)]
            random.shuffle(batches)
        batch = batches.pop()
        student = whisper.adapted(teacher, adapter)
        on_words, apart = _losses(teacher, student, *telephone.hear(batch), labeller.targets(batch))
        (on_words + recipe.anchor * apart).backward()
        torch.nn.utils.clip_grad_norm_(adapter.values(), 1)
        optimiser.param_groups[0]["lr"] = recipe.rate * min(done / _WARM_UP, 1 - done)
        optimiser.step()
        optimiser.zero_grad()
        step += 1
        if step % 100 == 1:
            click.echo(f"{done:.0%} step {step}: words {on_words.item():.3f}, encoder {apart.item():.3f}")
    trained = {name: each.detach().half().cpu() for name, each in adapter.items()}
    return trained | {"tokens": torch.tensor(kept_tokens, dtype=torch.int32)}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("checkpoint", type=click.Path(path_type=Path))
@click.argument("adapter", type=click.Path(path_type=Path))
@click.option("--rank", default=24)
@click.option("--rate", default=1e-3)
@click.option("--teacher", default=0.5)
@click.option("--anchor", default=2.0)
@click.option("--seconds", default=300.0)
def main(
    folder: Path,
    checkpoint: Path,
    adapter: Path,
    rank: int,
    rate: float,
    teacher: float,
    anchor: float,
    seconds: float,
) -> None:
    """CHECKPOINT is a folder with an English Whisper's model.safetensors and tokenizer.json."""
    random.seed(0)
    torch.manual_seed(0)
    save_file(train(folder, checkpoint, Recipe(rank, rate, teacher, anchor), seconds), adapter)


if __name__ == "__main__":
    main()
