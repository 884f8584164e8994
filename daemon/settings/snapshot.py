"""Everything that a config folder says, read once and checked as a whole."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.settings.content.listeners import ListenerSpec, load_listeners
from clinicline.daemon.settings.content.memory import MemoryScript, load_memory_script
from clinicline.daemon.settings.content.notices import NoticeFile, load_notices
from clinicline.daemon.settings.content.outbound import OutboundScript, load_outbound_script
from clinicline.daemon.settings.content.phrases import Phrases, load_phrases
from clinicline.daemon.settings.content.recipe import Recipe, load_recipe
from clinicline.daemon.settings.content.review import RulesReview, load_review
from clinicline.daemon.settings.content.same_day import check_same_day
from clinicline.daemon.settings.content.script import Script, load_script
from clinicline.daemon.settings.routing import STAFF_ROUTES
from clinicline.daemon.settings.schema import FILE_NAME, Settings, load_settings
from clinicline.daemon.settings.types import is_public_emergency_number
from clinicline.daemon.settings.versions.content import GatedContent
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.triage import own_examples
from clinicline.daemon.triage.cases import LabelledCase
from clinicline.daemon.triage.rulebook import Rulebook, load_rulebook
from clinicline.daemon.triage.schema import ON_CALL, Level, Rule
from clinicline.models.triage_encoder import weights_digest

CONTENT_FILES = ("rules.toml", "phrases.toml")
_NOTICE = re.compile(r"911|automated", re.IGNORECASE)


@dataclass(frozen=True)
class Snapshot:
    """A call keeps the snapshot that it began with, and its record names the digest."""

    settings: Settings
    rulebook: Rulebook
    own_examples: tuple[LabelledCase, ...]
    phrases: Phrases
    script: Script
    listeners: tuple[ListenerSpec, ...]
    notices: NoticeFile
    outbound: OutboundScript
    memory: MemoryScript
    digest: str
    triage_digest: str
    review: RulesReview | None
    folder: Path | None = None
    recipe: Recipe | None = None
    version: int | None = None  # the gate's, once one is promoted
    edits_wait: bool = False  # the config folder differs from that version

    @property
    def review_warning(self) -> str | None:
        if self.review and self.review.digest == self.triage_digest:
            return None
        since = f" since they changed after {self.review.date}" if self.review else ""
        return f"no clinician has reviewed the triage rules{since}"

    @property
    def spoken_texts(self) -> list[str]:
        """Every fixed sentence that a call may say, so that it can be rendered at start-up."""
        say = self.script.flows.say
        texts = [*self.phrases.model_dump().values(), say["nurse_joins"], say["to_on_call"]]
        texts.append(self.outbound.tasks.say["press_to_accept"])
        for rule in self.rulebook.rules:
            texts += self.words_of(rule)
        if self.settings.flows.converses:
            texts += self.greeting_texts + self.script.fixed_sentences
            texts += [sentence for spec in self.listeners for sentence in spec.sentences]
            texts += [words for key, words in say.items() if key.startswith("to_nurse")]
        return list(dict.fromkeys(texts))

    @property
    def greeting_texts(self) -> list[str]:
        """The greeting, whole and by sentence. Callers wait through it, so it is said briskly."""
        return [self.phrases.greeting, *sentences(self.phrases.greeting)]

    @property
    def notices_in_greeting(self) -> list[str]:
        """The sentences that every caller must hear, even one who talks over them."""
        recording = sentences(self.script.recording_notice)
        greeting = sentences(self.phrases.greeting)
        return [each for each in greeting if each in recording or _NOTICE.search(each)]

    def words_of(self, rule: Rule) -> list[str]:
        question = f"{self.rulebook.question(rule)} {self.phrases.answer_by_key}"
        asked = (question, f"{self.phrases.answer_again} {question}")
        return [*(self.rulebook.say(rule, level) for level in Level if level), *asked]

    @property
    def unused_routes(self) -> list[str]:
        routes = {*STAFF_ROUTES, *(rule.route for rule in self.rulebook.rules)} - {"", ON_CALL}
        choices = ", ".join(sorted(routes))
        unused = [
            f"triage.routes.{route}: no rule uses this route. Use one of: {choices}."
            for route in self.settings.triage.routes
            if route not in routes
        ]
        return unused + [
            f"routes.{flow.route}: missing, and flow.{name} in flows.toml names it. Add it."
            for name, flow in self.script.flows.flow.items()
            if flow.route and flow.route not in self.settings.routes
        ]

    @property
    def dead_routes(self) -> list[str]:
        """A problem for each route whose texts or emails have no service to go by."""
        settings = self.settings
        problems = []
        for name, route in settings.routes.items():
            if route.phones and not settings.sms.base_url:
                problems.append(f"routes.{name}.phones: set sms.base_url, or nobody is texted.")
            if route.emails and not settings.email.server:
                problems.append(f"routes.{name}.emails: set email.server, or nobody is emailed.")
        return problems

    def check_care_calls(self) -> None:
        """Raises ConfigError if care calls would have to say a number that is not set."""
        if not self.settings.outbound.call_back:
            raise ConfigError(
                f"{(self.folder or Path()) / FILE_NAME}: outbound.call_back: empty, and every "
                'check-in and reminder says it. Set it like "202-555-0100", or switch off '
                "flows.check_in and flows.reminder."
            )

    @property
    def public_emergency_targets(self) -> list[str]:
        return sorted(filter(is_public_emergency_number, self.settings.targets))


def load_snapshot(
    folder: Path | None,
    *,
    demo: bool = False,
    settings: Settings | None = None,
    content: Path | None = None,
) -> Snapshot:
    """With no folder, the shipped files are used. `content` stands in for the gated ones."""
    settings = settings or load_settings(folder, demo=demo)
    content = content or folder
    rules_file, phrases_file = ((content or SHIPPED) / name for name in CONTENT_FILES)
    rulebook = load_rulebook(rules_file)
    phrases = load_phrases(phrases_file, settings.clinic.name, records=settings.calls.record)
    script = load_script(
        content, folder, phrases.recorded if settings.calls.record else phrases.not_recorded
    )
    check_same_day(content, script.same_day, rulebook)
    examples = own_examples.load_trained(
        (content or SHIPPED) / own_examples.TRAINED_FILE,
        (folder or SHIPPED) / own_examples.SOURCE_FILE,
    )
    triage_digest = _digest(
        rulebook.source.model_dump_json(exclude_defaults=True).encode(),
        weights_digest(),
        *(case.model_dump_json().encode() for case in examples),
        script.same_day.model_dump_json(exclude_defaults=True).encode(),
    )
    listeners = load_listeners(content, rulebook.source)
    notices = load_notices(content)
    memory = load_memory_script(content, folder)
    words = repr((phrases, listeners, notices, memory.source)).encode()
    digest = _digest(triage_digest.encode(), words, script.digest)
    return Snapshot(
        settings=settings,
        rulebook=rulebook,
        own_examples=examples,
        phrases=phrases,
        script=script,
        listeners=listeners,
        notices=notices,
        review=load_review(folder) if folder else None,
        outbound=load_outbound_script(folder),
        memory=memory,
        digest=digest,
        triage_digest=triage_digest,
        folder=folder,
        recipe=load_recipe(settings.screen.recipe) if settings.screen.recipe else None,
    )


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def load_live(folder: Path, settings: Settings | None = None) -> Snapshot:
    """What callers hear: the promoted version, or until there is one, the folder itself."""
    settings = settings or load_settings(folder)
    versions = Versions(settings.state.dir)
    if not (number := versions.live):
        return load_snapshot(folder, settings=settings)
    live = versions.content(number)
    try:
        edits_wait = GatedContent.of_candidate(folder, settings).digest != live.digest
    except ConfigError:
        edits_wait = True
    snapshot = load_snapshot(
        folder, settings=live.applied_to(settings), content=versions.folder(number)
    )
    return replace(snapshot, version=number, edits_wait=edits_wait)


def load_runnable(folder: Path, settings: Settings | None = None) -> Snapshot:
    """A snapshot in which every call has somewhere to go."""
    snapshot = load_live(folder, settings)
    triage = snapshot.settings.triage
    desk = snapshot.settings.desk
    problems = snapshot.dead_routes
    if not triage.emergency_targets:
        problems.append(
            "triage.emergency_targets: empty. "
            'Name who takes an emergency, like ["sip:nurse@pbx.example"].'
        )
    if not desk.staff_target:
        problems.append(
            'desk.staff_target: empty. Name the front desk, like "sip:desk@pbx.example".'
        )
    # Under the gate, a route may be waiting for a rule that is not promoted yet.
    if not snapshot.version:
        problems += snapshot.unused_routes
    if problems:
        raise ConfigError("\n".join(f"{folder / FILE_NAME}: {problem}" for problem in problems))
    if snapshot.settings.flows.rings_patients:
        snapshot.check_care_calls()
    return snapshot
