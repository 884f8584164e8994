"""One turn of the dialogue: the state that it changes, and the reply that it builds. No I/O."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar

from clinicline.daemon.dialogue.commands import Affirm, Commands, Deny
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.dialogue.nlg.summary import summary
from clinicline.daemon.dialogue.nlu.evidence import best_value, is_a_guess
from clinicline.daemon.dialogue.nlu.frame import Frame
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import (
    LONGEST_WORDS,
    Asking,
    CallState,
    Identity,
    Route,
    Task,
    Value,
)
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.templates import fill, sentences
from clinicline.daemon.settings.content.flows import Flow
from clinicline.daemon.settings.schema import Settings
from clinicline.models.hypothesis import Hypothesis

T = TypeVar("T")
_TYPED = 1.0
_MOST_IF_SPOKEN = 0.99
UNCHECKED_DOSE = "unchecked_dose"
# Whoever asks for the desk gets it, even with a same-day complaint.
_ASKED_FOR_THE_DESK = ("asked_for_person", "billing", "professional_caller")
# It stands in for a request while a caller who has made none is verified.
_DOSE_CHECK = Flow(about="tell of a symptom", verify=True, then="tell")


@dataclass(frozen=True)
class Heard:
    hypotheses: tuple[Hypothesis, ...]  # of the same speech, the likeliest first
    typed: bool = False
    frame: Frame | None = None  # a key's, which needs no reading

    @classmethod
    def exactly(cls, text: str, *, typed: bool = False, frame: Frame | None = None) -> "Heard":
        return cls((Hypothesis(text, 1),), typed, frame)


@dataclass
class Reply:
    sentences: list[str] = field(default_factory=list)
    events: list[dict[str, object]] = field(default_factory=list)
    requests: dict[int, dict[str, Any]] = field(default_factory=dict)  # by task number
    transfer: tuple[Route, str] | None = None  # and why
    desk_route: str = ""  # of the request in hand, for a transfer to staff
    asked: bool = False
    is_urgent: bool = False
    transfer_phrase: str = ""  # the key of the words that announce the transfer


class Turn:
    """It works on a copy, so a turn that was begun on a partial can simply be dropped."""

    def __init__(
        self,
        state: CallState,
        language: Understanding,
        settings: Settings,
        now: datetime,
        listener_events: Iterable[ListenerEvent] = (),
    ) -> None:
        self.listener_events = tuple(listener_events)
        self.state = copy.deepcopy(state)
        self.language = language
        self.script = language.script
        self.settings = settings
        self.now = now
        self.reply = Reply()
        self.readings: list[Utterance] = []
        self.commands = Commands()
        self.typed = False
        self.is_keyed = False

    @property
    def said(self) -> Utterance:
        return self.readings[0]

    @property
    def has_replied(self) -> bool:
        return self.reply.asked or bool(self.state.outcome)

    @property
    def consents(self) -> bool:
        """To a change in the schedule."""
        yes = self.commands.first(Affirm)
        return bool(yes and yes.is_plain)

    @property
    def confirms(self) -> bool | None:
        """The answer to a read-back, if it is one."""
        return self.commands.has(Affirm) if self.commands.has(Affirm, Deny) else None

    @property
    def words(self) -> str:
        """The turn, as it is kept for staff to read."""
        return " ".join(self.said.text.split())[:LONGEST_WORDS]

    @property
    def desk_is_closed(self) -> bool:
        desk = self.settings.desk
        covered = desk.after_hours_target or desk.answers_after_hours
        return not (covered or self.settings.clinic.is_open(self.now))

    def must_be_today(self, task: Task | None) -> bool:
        """It is the booking for a same-day complaint, and the caller has asked for no other day."""
        today = self.now.date()
        if not task or task is not self.state.same_day_booking:
            return False
        return task.get("date") in (None, Days(today, today))

    def flow(self, task: Task) -> Flow:
        return self.script.flows.flow.get(task.flow, _DOSE_CHECK)

    def read(self, parse: Callable[[Utterance], T | None]) -> Value[T] | None:
        if not (found := best_value(self.readings, parse)):
            return None
        value, confidence = found
        confidence = _TYPED if self.typed else min(round(confidence, 2), _MOST_IF_SPOKEN)
        return Value(value, confidence, self.state.lines)

    def read_unasked(self, parse: Callable[[Utterance], T | None]) -> Value[T] | None:
        """Nothing says that there is a value, so one in an unlikely reading is not taken."""
        value = self.read(parse)
        return None if value and is_a_guess(value) else value

    def phrase(self, key: str, /, **values: str) -> str:
        return fill(self.script.flows.say[key], **values)

    def speak(self, text: str) -> None:
        self.reply.sentences += filter(None, sentences(text))

    def say(self, key: str, /, **values: str) -> None:
        self.speak(self.phrase(key, **values))

    def ask(self, name: str, kind: str, subject: str, text: str) -> None:
        self.state.asking = Asking(name, kind, subject, text)
        self.reply.asked = True
        self.speak(text)

    def confirm(self, subject: str, text: str) -> None:
        self.ask("confirm", "yes_no", subject, text)

    def event(self, kind: str, /, **details: object) -> None:
        self.reply.events.append({"type": kind, **details})

    def begin(self, flow: str, words: str) -> Task:
        self.state.tasks_begun += 1
        self.state.open.append(task := Task(self.state.tasks_begun, flow, words, self.state.lines))
        return task

    def finish(self, task: Task) -> None:
        self.state.open.remove(task)
        self.state.finished.append(task)

    def conclude(self, task: Task, words: str) -> None:
        """Says what has been done, and keeps the words for a caller who asks again."""
        task.told = words
        self.speak(words)

    def reopen(self, task: Task) -> None:
        """It keeps its number, so that its next request replaces the one that staff have."""
        self.state.finished.remove(task)
        self.state.open.insert(0, task)

    def file(self, task: Task, reason: str) -> None:
        """Leaves the task for a person to do."""
        flow = self.flow(task)
        to = task.to or flow.to
        verb = "drop" if reason == "withdrawn" else "follow up"
        self.state.promised.append(f"asked the {to} to {verb}: {flow.about}")
        who = Identity(relation=task.relation) if task.relation is not None else task.whose
        state = replace(self.state, identity=who or self.state.identity)
        task.filed_as = reason
        self.reply.requests[task.number] = summary(state, reason, task) | {
            "to": to,
            "queue": flow.queue if flow.queue and to == flow.to else to,
            "route": flow.route,
            "urgent": reason != "withdrawn" and "out" in task.fields,
        }
        self.event("request", flow=task.flow, to=to, reason=reason)
        self.finish(task)

    def tell_of_trouble(self, task: Task | None, trouble: str) -> None:
        if sentences(words := self.phrase(f"ehr_{trouble}"))[0] not in self.reply.sentences:
            self.speak(words)
        self.event("ehr_trouble", reason=trouble)
        if task:
            task.trouble = trouble

    def give_safety_net(self) -> None:
        """Once, if the caller has told of a same-day complaint."""
        case = self.state.same_day
        if case and not case.is_settled:
            case.is_settled = True
            self.speak(self.script.same_day.complaint[case.complaints[0]].safety_net)

    def transfer(
        self, route: Route, reason: str, *, urgent: bool = False, phrase: str = ""
    ) -> None:
        self.reply.transfer_phrase = phrase or ("to_nurse_now" if urgent else f"to_{route}")
        self.say(self.reply.transfer_phrase)
        self.reply.transfer = (route, reason)
        self.reply.is_urgent = urgent
        if flow := self.script.flows.flow.get(self.state.task.flow if self.state.task else reason):
            self.reply.desk_route = flow.route
        self.state.pending_transfer = None
        self.state.outcome = "staff_transfer" if route == "staff" else "nurse_transfer"

    @property
    def has_unchecked_dose(self) -> bool:
        """A high-alert dose can be judged only once the caller is verified."""
        drugs = self.state.care.reported
        is_high_alert = self.language.formulary.is_high_alert
        return not self.state.identity.verified and any(map(is_high_alert, drugs))

    def to_nurse_today(self, reason: str) -> None:
        """For a same-day complaint that cannot be booked. Nothing suggests danger."""
        if task := self.state.same_day_booking:
            task.to = "nurse"
        self.transfer("nurse", reason, phrase="to_nurse_today")

    def to_staff(self, reason: str) -> None:
        """Or, if they cannot be reached, a message for them."""
        state = self.state
        settings = self.settings
        if state.care.wants_nurse:
            state.care.wants_nurse = False
            self.transfer("nurse", "clinical_question")
            return
        if self.has_unchecked_dose and not state.staff_unreachable:
            self.transfer("nurse", UNCHECKED_DOSE)
            return
        is_for_the_desk = reason in _ASKED_FOR_THE_DESK and not self.desk_is_closed
        may_ring_nurse = not (is_for_the_desk or state.staff_unreachable)
        if may_ring_nurse and self.must_be_today(state.same_day_booking):
            self.to_nurse_today(reason)
            return
        self.give_safety_net()
        if not (state.staff_unreachable or (self.desk_is_closed and settings.flows.message)):
            self.transfer("staff", reason)
            return
        if state.placed and state.placed.is_unverified:
            # Taking a message would read the patient's name to whoever has picked up.
            self.begin("message", "")
        stuck = state.task is not None and state.task.flow == "message"
        for task in list(state.open):
            if task.flow == "dose_check":
                state.open.remove(task)
            else:
                self.file(task, reason)
        state.care.symptoms = dict.fromkeys(state.care.symptoms, True)
        if stuck:
            self.say("will_call_back")
            self.say("goodbye")
            state.outcome = "message_taken"
        else:
            self.say("nobody_answered" if state.staff_unreachable else "closed")
            self.begin("message", state.wants[-1] if state.wants else "")
            state.misses = 0
