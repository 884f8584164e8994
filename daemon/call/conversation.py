"""The assistant's part in one call: who is talking with the caller, and what follows a dialogue.

The dialogue is a `TurnManager` if any flow is on, and otherwise a `Reception`. When it ends, this
starts the transfer or hangs up. It gives way to triage, which never waits for it.
"""

from collections.abc import Callable

from clinicline.daemon.call import farewell
from clinicline.daemon.call.admission import Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.caller_speech import CallerInput
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.playout import Playout
from clinicline.daemon.call.turn_manager import TurnManager
from clinicline.daemon.dialogue.nlg.summary import briefing, summary
from clinicline.daemon.dialogue.reception import Ending, Reception, Say, Situation
from clinicline.daemon.dialogue.turn import Reply
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.handoff import Handoff
from clinicline.daemon.transfer.responder import NOISE, Responder
from clinicline.daemon.transfer.states import Purpose, TransferResult
from clinicline.daemon.triage.schema import ON_CALL

_ROUTE_BY_ENDING = {Ending.ASKED_FOR_SPANISH: "spanish", Ending.NOT_UNDERSTOOD: "language"}
_BRIEFING_PRIORITY = 2  # it yields to the first clauses of any reply


class Conversation:
    def __init__(
        self,
        caller: Party,
        speech: CallerInput,
        responder: Responder,
        arrival: Arrival,
        context: CallContext,
        log: CallLog,
        now: float,
    ) -> None:
        snapshot = context.snapshot
        self.took_message = False
        self.is_over = False
        self.is_slow_caller = False
        self.turn_manager: TurnManager | None = None
        self._caller = caller
        self._speech = speech
        self._log = log
        self._responder = responder
        self._transfers = responder.transfers
        self._alerts = responder.alerts
        self._announcer = responder.announcer
        self._snapshot = snapshot
        self._phrases = snapshot.phrases
        self._services = context.services
        self._taking_message = arrival is Arrival.RETURNED
        self._after_speaking: Callable[[float], None] | None = None
        self._interrupted = ""
        opening = self._phrases.leave_message if self._taking_message else self._phrases.greeting
        self._dialogue: Reception | TurnManager | None = self._new_reception(opening, now)
        has_flows = snapshot.settings.flows.any or log.state.placed
        if (services := context.services) and has_flows and not self._taking_message:
            playout = Playout(
                caller.playback,
                context.audio,
                services.speak,
                log.cut_short,
                speech.assistant_says,
            )
            self.turn_manager = TurnManager(playout, speech, log, context, services)
            self._dialogue = self.turn_manager

    def _new_reception(self, opening: str, now: float) -> Reception:
        return Reception(opening, self._phrases, self._snapshot.settings.desk, now)

    @property
    def is_in_flows(self) -> bool:
        return self._dialogue is self.turn_manager

    def is_busy(self, now: float) -> bool:
        """True until the assistant has finished speaking, and has done what follows from that."""
        if self._after_speaking or self.is_over or self._caller.playback.is_playing(now):
            return True
        return isinstance(self._dialogue, TurnManager) and self._dialogue.is_busy(now)

    def end_dialogue(self, now: float) -> None:
        was_in_flows = self.is_in_flows
        self._dialogue = None
        self._after_speaking = None
        if self.turn_manager and was_in_flows:
            self._interrupted = self.turn_manager.unanswered_words()
            self.turn_manager.suspend(now)

    def give_way(self, now: float) -> None:
        """Stops the dialogue if triage has taken over, and summarises each new transfer."""
        if self._responder.has_the_floor:
            self.end_dialogue(now)
        while self._transfers.unbriefed:
            handoff, reason = self._transfers.unbriefed.pop(0)
            self._brief(handoff, reason)

    def _brief(self, handoff: Handoff, reason: str) -> None:
        note = summary(self._log.state, reason)
        note["flags"] = self._log.flags
        if self.turn_manager:
            unanswered = self.turn_manager.unanswered_words()
        else:
            unanswered = self._alerts.latest_words()
        for words in (unanswered, *(line.text for line in self._log.quoted.values())):
            if words and words not in note["wants"]:
                note["wants"].append(words)
        self._log.hand_off(note)
        if self._services:
            emergency = self._responder.emergency
            line = briefing(note, emergency.id if emergency else "", self._snapshot.script)
            handoff.briefing = self._services.speak(line, False, _BRIEFING_PRIORITY)

    def on_key(self, key: str, now: float) -> None:
        # Keys pressed for staff, such as a card number, are not ours to keep.
        if not self._dialogue or self._responder.has_the_floor:
            return
        self._log.note("key", now, key=key)
        if isinstance(self._dialogue, TurnManager):
            self._dialogue.on_key(key, now)
        else:
            self._dialogue.on_key(key)

    def step(self, now: float) -> None:
        responder = self._responder
        self.give_way(now)
        if responder.was_told_no:
            responder.was_told_no = False
            if self._transfers.result is TransferResult.BRIDGED:
                # The desk has hung up meanwhile.
                self._transfers.call_off(now)
            if not responder.has_the_floor and not self._transfers.handoff:
                self._go_on_after_a_no(now)
        if responder.has_the_floor:
            return
        if rule := responder.wants_staff:
            responder.wants_staff = None
            if not self._taking_message:
                self.pass_to_staff(rule.id, now, rule.route)
        if self._speech.is_tty:
            self.pass_to_staff("tty", now, "relay")
        seen = self._situation(now)
        if self._transfers.result is TransferResult.NO_ANSWER:
            self._on_no_answer(now)
        elif self._after_speaking:
            # A transfer or a hang-up would put the caller beyond what triage is about to do.
            if not seen.assistant_speaking and not self._speech.monitor.is_deciding:
                step = self._after_speaking
                self._after_speaking = None
                step(now)
        elif self._dialogue and self._caller.held_since is not None:
            self._dialogue.resume(now)
        elif self._dialogue:
            self._follow(self._dialogue.step(seen, now), seen, now)
        self.give_way(now)

    def _situation(self, now: float) -> Situation:
        speech = self._speech
        stream = speech.stream
        return Situation(
            assistant_speaking=self._caller.playback.is_playing(now),
            last_words=stream.last_words,
            caught_up=stream.is_caught_up(now),
            last_voice=stream.last_voice,
            voiced_s=speech.voiced_s,
            last_audio=self._caller.last_audio,
            misunderstood=stream.misunderstood(now),
            language=stream.language,
            last_echo=speech.last_echo,
            is_noisy=speech.was_noisy_since(stream.last_words),
        )

    def _go_on_after_a_no(self, now: float) -> None:
        if self.turn_manager and not self._taking_message:
            self._dialogue = self.turn_manager
            self.turn_manager.after_a_no(self._interrupted, now)
        else:
            self._dialogue = self._new_reception(self._phrases.after_no, now)
        self._interrupted = ""

    def _follow(self, step: Say | Ending | Reply | None, seen: Situation, now: float) -> None:
        if isinstance(step, Say):
            self._announcer.say(step.text, now)
        elif isinstance(step, Reply):
            self._on_last_reply(step, now)
        elif step in (Ending.NO_AUDIO, Ending.NO_VOICE):
            self._responder.cannot_hear(step.value, now, may_have_spoken=step is Ending.NO_VOICE)
        elif step in (Ending.NO_SPEECH, Ending.NOT_UNDERSTOOD) and seen.is_noisy:
            self._responder.cannot_hear(NOISE, now)
        elif step is Ending.OTHER_LANGUAGE:
            self.pass_to_staff(step.value, now, "spanish" if seen.language == "es" else "language")
        elif step:
            self.pass_to_staff(step.value, now, _ROUTE_BY_ENDING.get(step, ""))

    def _on_last_reply(self, reply: Reply, now: float) -> None:
        self.end_dialogue(now)
        if not reply.transfer:
            self._after_speaking = self._hang_up
            return
        route, reason = reply.transfer
        if route == ON_CALL:
            self._responder.ring_on_call(reason, now)
            return
        self._log.note(f"to_{route}", now, reason=reason)
        if route == "staff":
            self._after_speaking = lambda now: self._ring_desk(reason, reply.desk_route, now)
            return
        words = self._snapshot.script.flows.say[reply.transfer_phrase]
        if reply.is_urgent:
            self._log.rule = reason
        self._responder.ring_nurse(words, reason, now, is_urgent=reply.is_urgent)

    def _ring_desk(self, reason: str, route: str, now: float) -> None:
        plan = self._transfers.routes.routine(self._log.wall_time(now), route)
        self._transfers.start(plan, "", reason, now)

    def _hang_up(self, _: float) -> None:
        self.is_over = True

    def pass_to_staff(self, reason: str, now: float, route: str = "") -> None:
        """Ends the dialogue, unless it is over already or triage has the floor."""
        if not self._dialogue or self._responder.has_the_floor:
            return
        self.end_dialogue(now)
        self._log.note("to_staff", now, reason=reason)
        self.is_slow_caller = route == "relay"
        if self._taking_message and not route:
            self._say_goodbye("returned", self._phrases.will_call_back, now)
            return
        phrases = self._phrases
        self._announcer.say(
            phrases.to_staff_spanish if route == "spanish" else phrases.to_staff, now
        )
        self._after_speaking = lambda now: self._ring_desk(reason, route, now)

    def _on_no_answer(self, now: float) -> None:
        was_to_nurse = self._transfers.purpose is Purpose.URGENT
        self._transfers.call_off(now)
        may_take_message = not (self._responder.is_urgent or self.took_message)
        if self.turn_manager and self._snapshot.settings.flows.message and may_take_message:
            # The alert comes first, because the caller may not stay to leave the message.
            self.took_message = True
            self._dialogue = self.turn_manager
            self._alerts.send("call_back", "no_answer", now)
            self._caller.playback.stop(now)
            self.turn_manager.nobody_answered(now)
        elif self._log.caller or self._taking_message:
            phrases = self._phrases
            words = phrases.nurse_will_call_back if was_to_nurse else phrases.will_call_back
            self._say_goodbye("no_answer", words, now)
        else:
            # A call back cannot be promised to a withheld number.
            self._taking_message = True
            self._dialogue = self._new_reception(self._phrases.leave_message, now)
            if was_to_nurse:
                self._alerts.send("urgent", "no_answer", now)

    def _say_goodbye(self, reason: str, words: str, now: float) -> None:
        self.took_message = True
        if self._responder.is_urgent:
            self._alerts.send("urgent", reason, now, voice=self._alerts.voice())
        else:
            self._alerts.send("call_back", reason, now, voice=self._alerts.voice())
        self._announcer.say(words, now)
        self._after_speaking = lambda now: self._hear_out(now + farewell.HEARS_OUT_S, now)

    def _hear_out(self, deadline: float, now: float) -> None:
        if farewell.is_anyone_talking(self._speech.stream, now) and now < deadline:
            self._after_speaking = lambda now: self._hear_out(deadline, now)
        else:
            self._hang_up(now)
