"""Speaks the assistant's replies, and logs each with what its turn did. Nothing here waits."""

from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.draft import DraftTurn
from clinicline.daemon.call.notices import Notices
from clinicline.daemon.call.playout import Playout
from clinicline.daemon.dialogue.jobs import Backend
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.settings.snapshot import Snapshot


class ReplySpeaker:
    def __init__(self, playout: Playout, log: CallLog, snapshot: Snapshot) -> None:
        self._playout = playout
        self._log = log
        self._snapshot = snapshot
        self._notices = Notices()
        self._notices_in_reply: list[str] = []
        self._events: list[dict[str, object]] = []
        self._retracted: list[dict[str, object]] = []  # already in the log

    def greet(self, greeting: str, now: float) -> None:
        self._notices = Notices(greeting, self._snapshot.notices_in_greeting)
        self.say(sentences(greeting), now)

    def say(self, texts: list[str], now: float) -> None:
        self._playout.say(self._playout.render(texts, slow=self._log.state.slow), now)
        self._log.said(" ".join(texts), now)

    def speak(self, draft: DraftTurn, now: float) -> None:
        """Sentences are rendered as they settle, and spoken once the turn is final."""
        playout = self._playout
        known = draft.pieces[-1].sentence + 1 if draft.pieces else 0
        streaming = draft.job and draft.job.backend is Backend.LLM and draft.is_final
        if draft.is_ready or streaming:
            slow = draft.turn.state.slow
            draft.pieces += playout.render(draft.sentences[known:], slow=slow, first=known)
        if not draft.is_final:
            return
        if draft.pieces and not draft.pieces_sent:
            owed = self._notices.to_say_before(draft.turn.reply, playout.played)
            self._notices_in_reply = owed
            playout.add(playout.render(owed, slow=False, first=-len(owed)), now)
        playout.add(draft.pieces[draft.pieces_sent :], now)
        draft.pieces_sent = len(draft.pieces)
        if self._snapshot.settings.ehr.base_url and (key := draft.filler(now)):
            words = sentences(self._snapshot.script.flows.say[key])
            playout.add(playout.render(words, slow=self._log.state.slow), now)
            self._log.said(" ".join(words), now)

    def log(self, draft: DraftTurn, now: float) -> None:
        reply = draft.turn.reply
        said = " ".join([*self._notices_in_reply, *reply.sentences])
        self._notices_in_reply = []
        self._log.said(said, now, answers=not draft.turn.typed)
        repeated = self._retracted
        self._events = reply.events
        self._retracted = []
        for event in reply.events:
            if event in repeated:
                continue
            details = dict(event)
            self._log.note(str(details.pop("type")), now, **details)
            line_metrics.count_assistant_event(event)
        for number, note in reply.requests.items():
            self._log.hand_off(note, number)

    def retract(self, now: float) -> None:
        """The caller had only paused. If the same events come again, they are not logged twice."""
        self._retracted = self._events
        self._playout.stop(now)
        self._log.note("cut_in_too_soon", now)
        line_metrics.CUT_OFF.inc()
