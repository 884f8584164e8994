"""Chooses the tokens that an adapted Whisper keeps."""

import json
import re
from collections.abc import Iterable

from tokenizers import Tokenizer

from clinicline.models.vocabulary import merge_pairs

_BYTES = 256
# Tokens are numbered roughly by how common they are.
_COMMON = 12_000
_SPOKEN = re.compile(r"Ġ?[A-Z]?[a-z]*|'[a-z]+")


def kept_tokens(tokenizer_json: str, texts: Iterable[str]) -> list[int]:
    """Common English, the words of `texts`, and Whisper's own marks except for timestamps."""
    tokenizer = Tokenizer.from_str(tokenizer_json)
    ids = tokenizer.get_vocab()
    wanted = [text for text, number in ids.items() if number < _COMMON and _SPOKEN.fullmatch(text)]
    for text in texts:
        wanted += tokenizer.encode(" " + text, add_special_tokens=False).tokens
    made_from = {"".join(pair): pair for pair in merge_pairs(json.loads(tokenizer_json))}
    kept = {*range(_BYTES), *range(ids["<|endoftext|>"], ids["<|notimestamps|>"] + 1)}
    while wanted:
        if ids[text := wanted.pop()] not in kept:
            kept.add(ids[text])
            wanted += made_from.get(text, ())
    return sorted(kept)
