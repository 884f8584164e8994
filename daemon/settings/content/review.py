"""review.toml: who has read the triage rules, and which version of them."""

import datetime
import json
from pathlib import Path

from clinicline.config import ConfigError, Section, read_toml, validated

FILE_NAME = "review.toml"


class RulesReview(Section):
    by: str
    date: datetime.date
    digest: str


def load_review(folder: Path) -> RulesReview | None:
    path = folder / FILE_NAME
    if not path.exists():
        return None
    return validated(RulesReview, lambda: RulesReview(**read_toml(path)), lambda _: path)


def save_review(folder: Path, review: RulesReview) -> None:
    text = (
        "# Written by `clinicline triage review`. It lapses when the rules change.\n"
        f"by = {json.dumps(review.by, ensure_ascii=False)}\n"
        f'date = {review.date}\ndigest = "{review.digest}"\n'
    )
    try:
        (folder / FILE_NAME).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{folder / FILE_NAME}: {error.strerror}.") from None
