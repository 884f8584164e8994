"""questions.toml: what callers ask of any practice. It is shipped, and a clinic has no copy."""

import functools

from pydantic import Field

from clinicline.config import SHIPPED, Section, load_section

HOURS_TOPIC = "hours"


class QuestionTopic(Section):
    page: str
    asked: tuple[str, ...] = Field(min_length=1)


class QuestionFile(Section):
    topic: dict[str, QuestionTopic]


@functools.cache
def common_questions() -> dict[str, QuestionTopic]:
    return load_section(QuestionFile, SHIPPED / "lang" / "en" / "questions.toml").topic
