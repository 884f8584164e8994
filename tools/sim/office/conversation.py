"""What a member of an office's staff says and does in reply to the assistant."""

from typing import Literal

from clinicline.tools.sim.office import keywords
from clinicline.tools.sim.office.audio import PATIENCE_S, Frames, OfficeAudio
from clinicline.tools.sim.office.keywords import has
from clinicline.tools.sim.office.staff import StaffMember

_STAFF_WAIT_S = 40
_OPTIONAL = ("caller", "callback", "which_records")
_TRANSFER = r"transfer|(connect|put) me"

_Ending = Literal["transfer", "over"]


class StaffConversation:
    def __init__(self, line: OfficeAudio, person: StaffMember) -> None:
        self._line = line
        self._person = person
        self._truth = line.office.truth
        self._outcome: _Ending | None = None
        self._last = ["greeting"]
        self._needs = [ask.split("+") for ask in person.asks]
        self._waiting = False  # for the first of the needs
        self._misses = 0
        self._owed = ""  # the question put off until the patient has been identified
        self._told: list[str] = []
        self._last_told: list[str] = ["right_office"]
        self._looks = "look" in person.lines

    def run(self) -> Frames[bool]:
        """True if it ends in a transfer, and False if the person hangs up."""
        line = self._line
        person = self._person
        if person.role == "desk":
            line.report.reached_desk = True
        yield from line.greet(person.voice, person.lines["greeting"])
        silences = 0
        patience = PATIENCE_S
        while not self._outcome:
            text = yield from line.listen(patience)
            silences = 0 if text else silences + 1
            patience = PATIENCE_S
            if silences == 3:
                yield from self._end("gone")
            elif not text:
                yield from self._utter("hello")
            elif has(r"\bgood.?bye|\bbye\b", text):
                yield from self._end("bye")
            elif has(r"connect you|transfer you|put you through", text):
                yield from self._say("will_wait")
                patience = _STAFF_WAIT_S
            elif has(r"(not|n't) (catch|hear|get) that|repeat that|say that again", text) and (
                keywords.topic_asked(text) in ("", "unknown") and not has(keywords.READ_BACK, text)
            ):
                yield from self._utter(*self._last)
            elif has(r"(anyone|still|you) there", text):
                yield from self._utter("here", *(self._last if self._waiting else ()))
            elif not has(r"(will|'ll|can) (hold|wait)\W*$", text):
                respond = self._serve if person.role == "desk" else self._deflect
                yield from respond(text)
        return self._outcome == "transfer"

    def _utter(self, *names: str) -> Frames[None]:
        for place, name in enumerate(names):
            yield from self._line.wait(0.25 if place else 0)
            yield from self._line.say(self._person.voice, self._person.lines[name], "human")

    def _say(self, *names: str) -> Frames[None]:
        """Says it, and remembers it in case the assistant asks for it again."""
        self._last = list(names)
        yield from self._utter(*names)

    def _end(self, name: str, outcome: _Ending = "over") -> Frames[None]:
        self._outcome = outcome
        yield from self._utter(name)

    def _deflect(self, text: str) -> Frames[None]:
        role = self._person.role
        purpose = keywords.PURPOSES[self._line.office.task]
        if role == "reception" and has(f"{purpose}|{_TRANSFER}", text):
            yield from self._end("reception", "transfer")
        elif role == "other" and has(_TRANSFER, text):
            yield from self._end("transfer", "transfer")
        elif self._misses == 3:
            yield from self._end("bye")
        else:
            self._misses += 1
            yield from self._say("pardon" if role == "reception" else role)

    def _serve(self, text: str) -> Frames[None]:
        topic = keywords.topic_asked(text)
        was_waiting = self._waiting
        reply = self._take_identifiers(text)
        if reply == ["not_found"]:
            yield from self._end("not_found")
            return
        if topic in self._line.confirmed:
            self._line.report.asked_twice.append(topic)
        if not topic and has(keywords.READ_BACK, text):
            reply += self._verdict(text)
            if not was_waiting:
                yield from self._say(*reply)
                return
        elif topic == "right_office" or has(_TRANSFER, text):
            yield from self._say("answer right_office" if topic == "right_office" else "already")
            return
        elif topic == "spell":
            yield from self._say(self._spelling())
            return
        elif topic not in ("", "details", "unknown"):
            self._owed = topic
        if self._needs and (was_waiting or self._owed or topic == "details"):
            self._waiting = True
            self._line.asked |= set(self._needs[0])
            ask = f"ask {'+'.join(self._needs[0])}"
            yield from self._utter(*reply, ask)
            self._last = [ask]
        elif self._owed:
            yield from self._answer(reply)
        elif topic == "unknown":
            yield from self._say("pardon")
        elif reply:
            yield from self._say(*reply)
        else:
            yield from self._say("thanks" if was_waiting else "go_ahead")

    def _take_identifiers(self, text: str) -> list[str]:
        """Strikes off what was given. Returns what to say about it."""
        given = set(keywords.identifiers_in(text, self._line.facts))
        waiting = self._waiting
        self._waiting = False
        reply = []
        if not waiting:
            given -= set(_OPTIONAL)  # people ask who is calling even when they have been told
        elif given.isdisjoint(wanted := self._needs[0]):
            self._misses += 1
            declined = has(r"(cannot|can't|not able to|unable to) (give|share)|not have that", text)
            if declined and "patient_name" not in wanted:
                given = given | set(wanted)
                reply = ["no_matter"]
            elif wanted[0] in _OPTIONAL and self._misses > 1:
                given |= set(wanted)
            elif declined or self._misses > 2:
                return ["not_found"]
        needs = [[name for name in ask if name not in given] for ask in self._needs]
        if needs != self._needs:
            self._misses = 0
        self._needs = [ask for ask in needs if ask]
        return reply

    def _answer(self, reply: list[str]) -> Frames[None]:
        topic = self._owed
        self._owed = ""
        if topic == self._person.transfers_at:
            yield from self._end("hand_over", "transfer")
            return
        if self._looks:
            self._looks = False
            reply = ["back"]
            yield from self._utter("look")
            yield from self._line.hold(self._line.office.look_hold, by_person=True)
            self._line.come_back()
        if topic not in self._truth:
            yield from self._say(*reply, "unknown")
            return
        self._last_told = [topic]
        names = [f"answer {topic}"]
        if (extra := self._person.volunteers.get(topic)) and extra not in self._told:
            self._last_told.append(extra)
            names.append(f"aside {extra}")
        self._told += self._last_told
        yield from self._utter(*reply, *names)
        self._last = names

    def _spelling(self) -> str:
        names = [f"spell {topic}" for topic in self._last_told]
        spellable = (name for name in names if name in self._person.lines)
        return next(spellable, f"answer {self._last_told[0]}")

    def _verdict(self, text: str) -> list[str]:
        verdicts = keywords.check_read_back(text, self._truth, self._last_told[0])
        wrong = [topic for topic, right in verdicts.items() if not right]
        self._line.confirmed |= {topic for topic, right in verdicts.items() if right}
        self._line.confirmed -= set(wrong)
        if not wrong:
            return ["yes"]
        # A fact that does not apply, like an amount on a denied claim, denies the main one.
        main = list(self._truth)[1]
        self._last_told = list(dict.fromkeys(one if one in self._truth else main for one in wrong))
        return [f"fix {topic}" for topic in self._last_told]
