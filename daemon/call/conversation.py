"""What the agent does next in one call. Triage is asked first, and overrules the rest."""

import dataclasses
from collections.abc import Callable

from clinicline.daemon import metrics
from clinicline.daemon.call.admission import Arrival
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.escort import Escort
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.live_desk import LiveDesk
from clinicline.daemon.call.speaker import Speaker
from clinicline.daemon.call.transfer import Purpose, Result, State
from clinicline.daemon.call.watch import Watch
from clinicline.daemon.dialogue.question import Question
from clinicline.daemon.dialogue.reception import Ending, Reception, Say, Situation
from clinicline.daemon.dialogue.turn import Reply
from clinicline.daemon.speech.hearing import Hearing
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.triage.answers import Answer
from clinicline.daemon.triage.rulebook import Finding
from clinicline.daemon.triage.schema import ON_CALL, Level

_ROUTE_BY_ENDING = {Ending.ASKED_FOR_SPANISH: "spanish", Ending.NOT_UNDERSTOOD: "language"}


class Conversation:
    def __init__(
        self,
        caller: Party,
        hearing: Hearing,
        stream: SpeechStream,
        arrival: Arrival,
        context: Context,
        journal: Journal,
        now: float,
    ) -> None:
        snapshot = context.snapshot
        self.watch = Watch(snapshot.rulebook, context.classifier, stream, hearing.stress)
        self.escort = Escort(caller, arrival, context, journal, self.watch)
        self.asking: tuple[Question, Finding] | None = None
        self.took_message = self.is_over = self.was_deaf = self.is_slow_caller = False
        self.timings: dict[str, float] = {}
        self.newest_audio = now
        self._caller, self._hearing, self._stream = caller, hearing, stream
        self._snapshot, self._phrases, self._journal = snapshot, snapshot.phrases, journal
        self._is_drill = context.is_drill
        self._taking_message = arrival is Arrival.RETURNED
        self._after_speaking: Callable[[float], None] | None = None
        self._urgent = self._rang_on_call = False
        opening = self._phrases.leave_message if self._taking_message else self._phrases.greeting
        self.desk: LiveDesk | None = None
        self._interrupted = ""
        self._reception: Reception | LiveDesk | None = self._receive(opening, now)
        has_a_desk = snapshot.settings.flows.any or journal.state.placed
        if (services := context.services) and has_a_desk and not self._taking_message:
            speaker = Speaker(caller.playback, context.audio, services.speak, self.watch.agent_says)
            self._reception = self.desk = LiveDesk(
                speaker, stream, self.watch, journal, context, services
            )
            self.escort.unanswered_words = self.desk.unanswered_words

    def _receive(self, opening: str, now: float) -> Reception:
        return Reception(opening, self._phrases, self._snapshot.settings.desk, now)

    @property
    def is_at_the_desk(self) -> bool:
        return self._reception is self.desk and not self.asking

    def end_dialogue(self, now: float) -> None:
        if self.desk:
            self.desk.suspend(now)
        self._reception = self._after_speaking = self.asking = None

    def on_key(self, key: str, now: float) -> None:
        # Keys pressed for staff, such as a card number, are not ours to keep.
        if listener := self.asking[0] if self.asking else self._reception:
            self._journal.note("key", now, key=key)
            listener.on_key(key, now) if isinstance(listener, LiveDesk) else listener.on_key(key)

    def heed_triage(self, now: float, *, connected: bool) -> None:
        finding = self.watch.due(now, self._hearing.voice.last_voice)
        escort = self.escort
        if not finding or escort.is_with_a_person:
            return
        if finding.level is Level.emergency:
            self._on_emergency(finding, "heard", now, connected=connected)
        elif escort.emergency:
            self._change_words_if_needed(finding, now, connected=connected)
        elif not connected or self.asking or escort.state in (State.JOINED, State.DONE):
            return
        elif finding.level is Level.clarify:
            self._on_doubt(finding, now)
        elif finding.level is Level.urgent:
            self._on_urgent(finding, now)
        elif finding.rule.route == ON_CALL:
            self._ring_on_call(finding.rule.id, now)
        elif not self._taking_message:
            self.pass_to_staff(finding.rule.id, now, finding.rule.route)

    def _on_emergency(self, finding: Finding, reason: str, now: float, *, connected: bool) -> None:
        if self.escort.emergency:
            self._change_words_if_needed(finding, now, connected=connected)
            return
        self.end_dialogue(now)
        self._note(finding, Level.emergency, now)
        self.escort.emergency = speaker = self.watch.triage.speaker(finding)
        try:
            if connected:
                self.escort.on_emergency(speaker, now)
        finally:
            metrics.EMERGENCIES.labels(finding.rule.id).inc(not self._is_drill)
            if reason == "heard":
                metrics.STAGE_SECONDS.labels("audio_to_transfer").observe(now - self.newest_audio)
            self._alert_for(finding, reason, now)

    def _change_words_if_needed(self, finding: Finding, now: float, *, connected: bool) -> None:
        """A caller who turns out to be suicidal must stop being told to hang up."""
        current, speaker = self.escort.emergency, self.watch.triage.speaker(finding)
        if current and current.route != "suicide" and speaker.speaks_first:
            outranks = speaker.route == "suicide" or not current.speaks_first
            if outranks and connected:
                self._journal.note("words_changed", now, rule=speaker.id)
                self.escort.on_emergency(speaker, now)

    def _note(self, finding: Finding, level: Level, now: float) -> None:
        self._journal.rule = finding.rule.id
        self._journal.note(level.name, now, rule=finding.rule.id, evidence=finding.evidence)

    def _alert_for(self, finding: Finding, reason: str, now: float) -> None:
        timings = self.timings | {"seconds_into_call": self._journal.at(now)}
        if reason == "heard":
            timings["audio_to_decision_ms"] = round((now - self.newest_audio) * 1000)
        voice = None
        try:
            voice = dataclasses.asdict(self._hearing.stress())
        finally:
            latest = self.watch.latest
            words = f"{latest.before} {latest.text}".strip() if reason == "heard" else ""
            details = {"evidence": finding.evidence, "timings": timings, "voice": voice}
            self._journal.alert("emergency", reason, now, words, **details)

    def _on_doubt(self, finding: Finding, now: float) -> None:
        escort = self.escort
        if escort.state is State.REFERRING or escort.purpose in (Purpose.URGENT, Purpose.UNHEARD):
            # The PBX may take the call at any moment, or a nurse is being rung already.
            if escort.purpose is Purpose.ROUTINE or not finding.rule.classifier:
                self._on_emergency(finding, "not_asked", now, connected=True)
            return
        if escort.handoff:
            escort.handoff.finish(Result.SUPERSEDED, now)
            escort.handoff = None
        rulebook = self._snapshot.rulebook
        self._after_speaking = None
        if self.desk:
            self._interrupted = self.desk.unanswered_words()
            self.desk.suspend(now)
        self.asking = Question(rulebook.answers, now), finding
        self._note(finding, Level.clarify, now)
        self.escort.say(self._snapshot.question(finding.rule), now)

    def _on_answer(self, finding: Finding, answer: Answer, now: float) -> None:
        self.asking = None
        self._journal.note("answer", now, answer=answer.value)
        metrics.QUESTIONS.labels(answer.value).inc()
        if answer is not Answer.NO:
            self._on_emergency(finding, f"answered_{answer.value}", now, connected=True)
            return
        self.watch.triage.settle(finding.rule)
        self.watch.review()
        if self.desk and not self._taking_message:
            self._reception = self.desk
            self._caller.playback.stop(now)
            self.desk.after_a_no(self._interrupted, now)
        else:
            self._reception = self._receive(self._phrases.after_no, now)

    def _on_urgent(self, finding: Finding, now: float) -> None:
        if self._urgent or self.escort.purpose is Purpose.UNHEARD:
            return
        self._urgent = True
        self.end_dialogue(now)
        self._note(finding, Level.urgent, now)
        words = self._snapshot.rulebook.say(self.watch.triage.speaker(finding), Level.urgent)
        self.escort.transfer(
            self.escort.routes.urgent(self._journal.wall_time(now)), words, now, "urgent"
        )

    def step(self, now: float) -> None:
        caller, stream = self._caller, self._stream
        seen = Situation(
            agent_speaking=caller.playback.is_playing(now),
            last_words=stream.last_words,
            caught_up=not stream.unheard_s(now),
            last_voice=self._hearing.voice.last_voice,
            voiced_s=self._hearing.voice.voiced_s,
            last_audio=caller.last_audio,
            misunderstood=stream.misunderstood(now),
            language=stream.language,
            last_echo=self._hearing.last_echo,
        )
        if self._hearing.tty and not self.asking:
            self.pass_to_staff("tty", now, "relay")
        if self.escort.result is Result.NO_ANSWER:
            self._on_no_answer(now)
        elif self.asking:
            question, finding = self.asking
            if answer := question.step(stream.turns_since(question.asked_at), seen, now):
                self._on_answer(finding, answer, now)
        elif self._after_speaking and not seen.agent_speaking:
            step, self._after_speaking = self._after_speaking, None
            step(now)
        elif self._reception and caller.held_since is not None:
            self._reception.resume(now)
        elif self._reception:
            self._follow(self._reception.step(seen, now), seen, now)

    def _follow(self, step: Say | Ending | Reply | None, seen: Situation, now: float) -> None:
        if isinstance(step, Say):
            self.escort.say(step.text, now)
        elif isinstance(step, Reply):
            self._leave_the_desk(step, now)
        elif step in (Ending.NO_AUDIO, Ending.NO_VOICE):
            self.cannot_hear(step.value, now)
        elif step is Ending.OTHER_LANGUAGE:
            self.pass_to_staff(step.value, now, "spanish" if seen.language == "es" else "language")
        elif step:
            self.pass_to_staff(step.value, now, _ROUTE_BY_ENDING.get(step, ""))

    def _leave_the_desk(self, reply: Reply, now: float) -> None:
        self.end_dialogue(now)
        if not reply.transfer:
            self.is_over = True
            return
        (route, reason), routes = reply.transfer, self.escort.routes
        moment = self._journal.wall_time(now)
        if route == ON_CALL:
            self._ring_on_call(reason, now)
            return
        self._journal.note(f"to_{route}", now, reason=reason)
        if route == "staff":
            self.escort.transfer(routes.routine(moment), "", now, reason)
        else:
            words = self._snapshot.script.flows.say[
                "to_nurse_now" if reply.is_urgent else "to_nurse"
            ]
            if reply.is_urgent:
                self._urgent, self._journal.rule = True, reason
            self.escort.transfer(routes.urgent(moment), words, now, reason)

    def _ring_on_call(self, reason: str, now: float) -> None:
        if self._rang_on_call:
            return
        if self.escort.state is State.REFERRING:
            # A REFER cannot be called back, and the desk may be voicemail. If it fails, we ring.
            if self._journal.rule != reason:
                self._journal.rule = reason
                self._journal.alert("urgent", reason, now)
            return
        self._rang_on_call = True
        self.end_dialogue(now)
        self._journal.note("to_on_call", now, reason=reason)
        words = self._snapshot.script.flows.say["to_on_call"]
        self.escort.transfer(self.escort.routes.critical_result(), words, now, reason)

    def pass_to_staff(self, reason: str, now: float, route: str = "") -> None:
        """Ends the dialogue, unless it is over already or a safety question is open."""
        if not self._reception or self.asking:
            return
        self.end_dialogue(now)
        self._journal.note("to_staff", now, reason=reason)
        self.is_slow_caller = route == "relay"
        if self._taking_message and not route:
            self._say_goodbye("returned", self._phrases.will_call_back, now)
            return
        spanish = route == "spanish"
        self.escort.say(self._phrases.to_staff_spanish if spanish else self._phrases.to_staff, now)
        plan = self.escort.routes.routine(self._journal.wall_time(now), route)
        self._after_speaking = lambda now: self.escort.transfer(plan, "", now, reason)

    def _on_no_answer(self, now: float) -> None:
        urgent, self.escort.handoff = self.escort.purpose is Purpose.URGENT, None
        if (
            self.desk
            and self._snapshot.settings.flows.message
            and not (self._urgent or self.took_message)
        ):
            # The alert comes first, because the caller may not stay to leave the message.
            self.took_message, self._reception = True, self.desk
            self._journal.alert("call_back", "no_answer", now)
            self._caller.playback.stop(now)
            self.desk.nobody_answered(now)
        elif self._journal.caller or self._taking_message:
            words = self._phrases.nurse_will_call_back if urgent else self._phrases.will_call_back
            self._say_goodbye("no_answer", words, now)
        else:
            # A call back cannot be promised to a withheld number.
            self._taking_message = True
            self._reception = self._receive(self._phrases.leave_message, now)
            if urgent:
                self._journal.alert("urgent", "no_answer", now)

    def _say_goodbye(self, reason: str, words: str, now: float) -> None:
        self.took_message = True
        voice = dataclasses.asdict(self._hearing.stress())
        self._journal.alert("urgent" if self._urgent else "call_back", reason, now, voice=voice)
        self.escort.say(words, now)
        self._after_speaking = lambda _: setattr(self, "is_over", True)

    def cannot_hear(self, reason: str, now: float) -> None:
        escort = self.escort
        if escort.state in (State.JOINED, State.DONE) and escort.result is not Result.NO_ANSWER:
            return
        self.was_deaf = self.was_deaf or reason != Ending.NO_AUDIO.value
        if self.asking:
            self._on_answer(self.asking[1], Answer.UNCLEAR, now)
        elif not escort.handoff or escort.result:
            self.end_dialogue(now)
            self._journal.note("to_staff", now, reason=reason)
            escort.transfer(escort.routes.unheard(), self._phrases.to_staff_unheard, now, reason)

    def resume_emergency(self, rule_id: str, now: float) -> None:
        """The PBX has sent a referred emergency back, so this time it is bridged."""
        self.end_dialogue(now)
        self._journal.rule = rule_id
        rules = self._snapshot.rulebook.rules
        rule = next((rule for rule in rules if rule.id == rule_id), rules[0])
        self.escort.on_emergency(rule, now, refer=False)
        self._journal.alert("emergency", "returned", now)
