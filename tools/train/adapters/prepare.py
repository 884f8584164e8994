"""The first step: writes the script, the prompts' terms and the vocabulary into a folder."""

import json
import random
import re
from pathlib import Path

import click
from huggingface_hub import hf_hub_download

from clinicline.config import SHIPPED
from clinicline.tools.train.adapters import script, values
from clinicline.tools.train.adapters.corpus import write_lines
from clinicline.tools.train.adapters.vocabulary import kept_tokens

_COMMON_SURNAMES = 3000
_LINES_FOR_VOCABULARY = 48_000


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--lines", "count", default=8000, help="Besides the triage rules' own examples.")
def main(folder: Path, count: int) -> None:
    random.seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    lines = list(script.lines(_LINES_FOR_VOCABULARY))
    short = [line for line in lines if len(line.words) <= (16 if line.is_example else 22)]
    write_lines(folder / "script.json.gz", [*short[:count], *script.rule_lines()])
    texts = {word.text for line in lines for word in line.words}
    texts.update(values.census("dist.all.last")[0][:_COMMON_SURNAMES])
    for path in SHIPPED.glob("**/*.toml"):
        texts.update(re.findall(r"\b[A-Z]?[a-z]+\b", path.read_text()))
    tokenizer = Path(hf_hub_download("openai/whisper-base.en", "tokenizer.json")).read_text()
    (folder / "tokens.json").write_text(json.dumps(kept_tokens(tokenizer, texts)))
    (folder / "terms.json").write_text(json.dumps(script.terms()))


if __name__ == "__main__":
    main()
