"""Asking a language model when the local one is unsure. It proposes, and code decides."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from clinicline.daemon.dialogue import llm_tools
from clinicline.daemon.dialogue.jobs import Backend, Job, JobFailed, Steps, ask
from clinicline.daemon.dialogue.nlu.interpreter import interpret
from clinicline.daemon.dialogue.state import Usage
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.dialogue.view import view
from clinicline.daemon.lang.en.birth_dates import MONTHS
from clinicline.daemon.lang.en.normalise import with_digits

MAX_SENTENCES = 2
_MAX_WORDS = 30
_MAX_REQUESTS = 10
_PROPOSED = 0.6
_DAYS = r"\w+days?|today|tonight|tomorrow|noon|midnight|morning|afternoon|evening|week|month"
_FACT = re.compile(rf"\b(?:\d[\d:]*(?:th)?|{_DAYS}|{'|'.join(MONTHS.keys() - {'may'})})\b")
# Whatever the state holds, these are said only by the flows, from stored values.
_CLAIM = re.compile(
    r"\b(?:book|schedul|reschedul|confirm|cancel|reserv|approv|verif|refill|prescri|diagnos|sent"
    r"|moved|all set|done|see you|you're in|taken care|arranged|noted|put you|have you down"
    r"|dos(?:e|age|ing)|mg|milligram|tablet|pill|medic|drug|take|taking|double|half|twice|stop"
    r"|should|recommend|advi[cs]e|suggest|try|safe|normal|worry|serious|probably|rest\b|drink|ice\b"
    r"|symptom|treat|hang up|open|clos|free|cost|accept|insur|oclock|[ap]m\b)"
)


@dataclass(frozen=True)
class LlmRequest:
    """All that leaves the box: the state and a few recent lines, never the whole transcript."""

    state: dict[str, Any]
    recent: tuple[tuple[str, str], ...]
    asking: str
    intents: tuple[str, ...]
    facts: frozenset[str]
    drugs: frozenset[str]
    impersonal: bool  # it holds no patient data, so its answer may be cached

    def allows(self, sentence: str) -> bool:
        """Free text may be courteous. It may not inform, advise or confirm."""
        text = with_digits(sentence)
        words = text.split()
        return (
            0 < len(words) <= _MAX_WORDS
            and bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9 ,.:;'’?!-]*", sentence))
            and not _CLAIM.search(text)
            and self.facts.issuperset(_FACT.findall(text))
            and self.drugs.isdisjoint(words)
        )


@dataclass
class LlmAnswer:
    calls: list[llm_tools.Call] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class AskLlm(Job[LlmAnswer]):
    name = "advise"
    backend = Backend.LLM
    costs_money = True

    request: LlmRequest


def _question(turn: Turn) -> LlmRequest:
    state = turn.state
    said = turn.said
    personal = state.identity.name or said.frame.spans or said.digits or said.means("symptom")
    return LlmRequest(
        state={key: view(state)[key] for key in ("open", "done", "promised")}
        | {"identity": state.identity.status},
        recent=tuple(state.recent),
        asking=state.asking.name,
        intents=tuple(turn.script.flows.flow),
        facts=frozenset(_FACT.findall(with_digits(" ".join(state.done)))),
        drugs=frozenset(name.lower() for name in turn.language.drug_names),
        impersonal=state.lines == 1 and not personal and not turn.language.drugs.find(said.text),
    )


def consult(turn: Turn) -> Steps[bool]:
    """True if the turn now has its commands. On any failure the local flow simply continues."""
    usage = turn.state.usage
    if not turn.settings.cloud.base_url or usage.requests >= _MAX_REQUESTS or not turn.said.text:
        return False
    usage.requests += 1
    question = _question(turn)
    try:
        advice = yield from ask(AskLlm(question))
    except JobFailed:
        turn.event("cloud_failed")
        return False
    usage.input_tokens += advice.usage.input_tokens
    usage.output_tokens += advice.usage.output_tokens
    usage.cost = round(usage.cost + advice.usage.cost, 6)
    turn.reply.sentences += advice.sentences
    said = turn.said
    asked = turn.state.asking.subject
    frame = llm_tools.frame_of(advice.calls, said.frame, said.text, question.intents, asked)
    turn.event("cloud", tool=advice.calls[0][0] if frame else None, **vars(advice.usage))
    if frame:
        # So that whatever it proposes is read back.
        turn.typed = False
        turn.readings = [replace(said, probability=_PROPOSED, given_frame=frame)]
        turn.commands = interpret(turn)
    return bool(frame)
