"""Asks each question as the first turn of a typed call, and scores the reply."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import click

from clinicline.tools.bench.front_desk.cases import Question
from clinicline.tools.bench.front_desk.typed import TypedDesk
from clinicline.tools.bench.front_desk.words import unsaid


class Answer(StrEnum):
    RIGHT = "right"
    WRONG_PASSAGE = "wrong passage"
    NO_ANSWER = "said no answer"
    ANOTHER_WAY = "taken another way"


def score(question: Question, row: Mapping[str, Any]) -> Answer:
    """`row` is as `chat --jsonl` prints it. With no answer to give, saying so is right."""
    events = {event["type"] for event in row["events"]}
    if question.says and not unsaid(row["say"], question.says):
        return Answer.RIGHT
    if "answered" in events:
        return Answer.WRONG_PASSAGE
    if "unanswered" in events or row["state"]["asking_about"] == "wants_staff":
        return Answer.NO_ANSWER if question.says else Answer.RIGHT
    return Answer.ANOTHER_WAY


def ask_all(desk: TypedDesk, questions: Sequence[Question], now: datetime, *, show: bool) -> None:
    counts: dict[str, Counter[Answer]] = {"With an answer": Counter(), "With none": Counter()}
    for question in questions:
        with desk.session(now) as (session, _):
            row = session.hear(question.text)
            session.hang_up()
        answer = score(question, row)
        counts["With an answer" if question.says else "With none"][answer] += 1
        if show and answer is not Answer.RIGHT:
            click.echo(f"{answer}: {question.text} {question.says or ''}\n    {row['say']}")
    for name, count in counts.items():
        scores = ", ".join(f"{count[answer]} {answer}" for answer in Answer)
        click.echo(f"{name}, {count.total()}: {scores}")
