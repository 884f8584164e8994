"""Cuts Whisper's vocabulary down. Most of a small decoder's time goes on scoring it."""

import json
from collections.abc import Sequence
from typing import Any


def merge_pairs(tokenizer: dict[str, Any]) -> list[list[str]]:
    merges = tokenizer["model"]["merges"]
    return [merge.split(" ") if isinstance(merge, str) else merge for merge in merges]


def cut_tokenizer(tokenizer_json: str, kept: Sequence[int]) -> str:
    """A tokenizer with only those tokens, renumbered in order. It spells other words in pieces."""
    tokenizer = json.loads(tokenizer_json)
    new_ids = {old: new for new, old in enumerate(kept)}
    model = tokenizer["model"]
    words = {text: new_ids[old] for text, old in model["vocab"].items() if old in new_ids}
    model["merges"] = [
        pair for pair in merge_pairs(tokenizer) if words.keys() >= {*pair, "".join(pair)}
    ]
    model["vocab"] = words
    tokenizer["added_tokens"] = [
        token | {"id": new_ids[token["id"]]}
        for token in tokenizer["added_tokens"]
        if token["id"] in new_ids
    ]
    tokenizer["post_processor"] = None
    return json.dumps(tokenizer)
