"""Loads clinicline.toml, with its overrides from secret files and the environment.

The string under each key, here and in the sections' modules, is its entry in the settings
reference. Run `make docs` after changing one.
"""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from clinicline.config import SHIPPED, ConfigError, Section, read_text, read_toml, validated
from clinicline.daemon.settings.assistant import FlowSettings, PracticeSettings
from clinicline.daemon.settings.calls import CallSettings
from clinicline.daemon.settings.care import CareSettings
from clinicline.daemon.settings.ehr import EhrSettings, ScreenSettings
from clinicline.daemon.settings.gate import GateSettings
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.llm import CloudSettings, SlowCloudSettings
from clinicline.daemon.settings.notifications import (
    EmailSettings,
    EscalationSettings,
    NoticeSettings,
    SmsSettings,
    WebhookSettings,
)
from clinicline.daemon.settings.outbound import OutboundSettings
from clinicline.daemon.settings.routing import (
    DeskSettings,
    RouteName,
    RouteSettings,
    TriageSettings,
)
from clinicline.daemon.settings.secrets import secret_files
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.speech import AsrSettings, ModelSettings, TtsSettings
from clinicline.daemon.settings.storage import RetentionSettings, StateSettings, StoreSettings
from clinicline.daemon.settings.web import ConsoleSettings, HttpSettings
from clinicline.models import library

FILE_NAME = "clinicline.toml"
# What a reload applies. The rest is read once, by a socket, a worker or a connection.
RELOADED_CALL_KEYS = {"capacity", "with_staff"}
RELOADED_SECTIONS = (
    "clinic",
    "triage",
    "desk",
    "routes",
    "flows",
    "practice",
    "escalation",
    "notices",
    "email",
    "sms",
    "pharmacy",
    "screen",
    "retention",
    "outbound",
    "care",
    "gate",
    "judge",
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CLINICLINE_", env_nested_delimiter="__", extra="forbid", frozen=True
    )

    clinic: ClinicSettings = ClinicSettings()
    """The clinic's name and opening hours."""
    sip: SipSettings = SipSettings()
    """The connection to the PBX or SIP trunk."""
    http: HttpSettings = HttpSettings()
    """The web server, which serves the console, its API, `/healthz`, `/readyz` and `/metrics`."""
    triage: TriageSettings = TriageSettings()
    """Who is rung for an emergency or an urgent call, and how the call is transferred."""
    desk: DeskSettings = DeskSettings()
    """Where calls for the front desk go, and how long the assistant listens before it transfers
    them."""
    routes: dict[RouteName, RouteSettings] = Field(default_factory=dict)
    """Who is told of a request, besides the console. Write a table for each route, like
    `[routes.billing]`, and name it in a flow's `route`. A route's webhook is sent patient data, and
    its texts and emails hold none."""
    flows: FlowSettings = FlowSettings()
    """The tasks that the assistant does itself. A request for a task that is off goes to staff.
    With all of them off, every caller is triaged, asked why they are calling, and transferred."""
    practice: PracticeSettings = PracticeSettings()
    """How the assistant treats the schedule and the patient list."""
    ehr: EhrSettings = EhrSettings()
    """The connection to an EHR's FHIR R4 server. Give one of `token`, `client_secret` and
    `private_key`."""
    screen: ScreenSettings = ScreenSettings()
    """Entering approved items through the EHR's web pages, where FHIR cannot. This needs the
    `screen` extra."""
    cloud: CloudSettings = CloudSettings()
    """An optional language model, which is asked only when a caller is not understood. It is sent
    patient data."""
    gate: GateSettings = GateSettings()
    """The release gate, which tests edits before callers hear them."""
    simulator: SlowCloudSettings = SlowCloudSettings()
    """An optional language model that plays the gate's personas. It is sent only scenarios."""
    judge: SlowCloudSettings = SlowCloudSettings()
    """An optional language model that grades the soft criteria of real calls. It is sent their
    transcripts, which are patient data."""
    calls: CallSettings = CallSettings()
    """Recording, and the limits on calls."""
    outbound: OutboundSettings = OutboundSettings()
    """Calls that Clinicline places. The keys that say what may be dialled apply to care calls
    too."""
    care: CareSettings = CareSettings()
    """Check-in, reminder and wait-list calls to patients. They also need `dial_as`, `prefixes`
    and `call_back` under `[outbound]`."""
    asr: AsrSettings = AsrSettings()
    """Speech recognition."""
    tts: TtsSettings = TtsSettings()
    """Speech synthesis."""
    models: ModelSettings = Field(default_factory=ModelSettings)
    """Where the downloaded models are kept."""
    state: StateSettings = StateSettings()
    """Where patient data is kept."""
    store: StoreSettings = StoreSettings()
    """The database."""
    retention: RetentionSettings = RetentionSettings()
    """How many days patient data is kept. A value of 0 keeps it for ever."""
    alerts: WebhookSettings = WebhookSettings()
    """A webhook that is sent each alert, hand-off and request until it accepts them. It is sent
    patient data."""
    console: ConsoleSettings = ConsoleSettings()
    """The web console."""
    escalation: EscalationSettings = EscalationSettings()
    """What happens when nobody acknowledges an item in the queue. The messages hold no patient
    data."""
    notices: NoticeSettings = NoticeSettings()
    """How a notice reaches a caregiver."""
    email: EmailSettings = EmailSettings()
    """The mail server for notices, escalations and routes."""
    sms: SmsSettings = SmsSettings()
    """The text message service for notices, escalations, routes and texts to patients."""
    pharmacy: WebhookSettings = WebhookSettings()
    """A webhook that is sent each refill once a nurse approves it. It is sent patient data."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="after")
    def _can_dial_every_target(self) -> Self:
        for target, key in self.targets.items():
            if obstacle := self.sip.obstacle_to(target):
                raise ValueError(f"{key}: {obstacle}")
        return self

    @property
    def targets(self) -> dict[str, str]:
        """Every SIP address that may be rung, mapped to a key that sets it."""
        lists = {f"triage.routes.{name}": route for name, route in self.triage.routes.items()}
        lists |= {f"routes.{name}.targets": route.targets for name, route in self.routes.items()}
        for section in ("outbound", "desk", "triage"):
            for key, value in reversed(vars(getattr(self, section)).items()):
                if key.endswith(("_target", "_targets")):
                    lists[f"{section}.{key}"] = value if isinstance(value, tuple) else (value,)
        return {target: key for key, targets in lists.items() for target in targets if target}

    def reloaded(self, fresh: Self) -> tuple[Self, list[str]]:
        """The settings after a reload, and the names of changed sections that need a restart."""
        bounds = fresh.calls.model_dump(include=RELOADED_CALL_KEYS)
        calls = self.calls.model_copy(update=bounds)
        changes = {name: getattr(fresh, name) for name in RELOADED_SECTIONS} | {"calls": calls}
        merged = self.model_copy(update=changes)
        for target, key in merged.targets.items():
            if obstacle := self.sip.obstacle_to(target):
                raise ConfigError(f"{key}: {obstacle}, or restart.")
        return merged, [name for name, section in fresh if section != getattr(merged, name)]

    @property
    def knows_every_visit(self) -> bool:
        return bool(self.practice.schedule_is_real or self.ehr.base_url)

    @property
    def library(self) -> library.Library:
        return library.Library(self.models.dir)

    def anchored(self, folder: Path) -> Self:
        """These settings, with relative paths read from `folder`."""

        def absolute(section: Section, *keys: str) -> Section:
            paths: dict[str, Any] = {}
            for key in keys:
                value = getattr(section, key)
                if isinstance(value, Path) or library.is_path(value or ""):
                    paths[key] = type(value)(folder.absolute() / Path(value).expanduser())
            return section.model_copy(update=paths)

        return self.model_copy(
            update={
                "sip": absolute(self.sip, "tls_certificate", "tls_ca"),
                "http": absolute(self.http, "tls_certificate"),
                "ehr": absolute(self.ehr, "tls_ca"),
                "screen": absolute(self.screen, "recipe"),
                "state": absolute(self.state, "dir"),
                "models": absolute(self.models, "dir"),
                "asr": absolute(self.asr, "model", "second_model"),
                "outbound": absolute(self.outbound, "model"),
                "tts": absolute(self.tts, "voice", "spanish_voice"),
            }
        )


def load_settings(folder: Path | None, *, demo: bool = False) -> Settings:
    """With no folder, the defaults or the demo's settings apply, and the environment."""
    path = (folder or Path()) / FILE_NAME
    values: dict[str, Any] = {}
    if folder:
        values = read_toml(path)
    elif demo:
        values = read_toml(SHIPPED / "demo" / FILE_NAME)
    # BaseSettings would take a key like _env_file as an instruction.
    if private := [key for key in values if key.startswith("_")]:
        raise ConfigError(f"{path}: {private[0]}: unknown key. Remove it.")

    secrets = secret_files(folder) if folder else {}
    for name, file in secrets.items():
        *sections, key = name.split(".")
        table: object = values
        for section in sections:
            table = table.setdefault(section, {}) if isinstance(table, dict) else None
        if isinstance(table, dict):
            table[key] = read_text(file).strip("\r\n")

    def origin(key: str) -> object:
        variable = "CLINICLINE_" + key.partition("[")[0].replace(".", "__").upper()
        return variable if variable in os.environ else secrets.get(key, path)

    try:
        return validated(Settings, lambda: Settings(**values), origin).anchored(path.parent)
    except SettingsError as error:
        raise ConfigError(
            f'A CLINICLINE_ variable is wrong: {error}. Write a list as JSON, like ["sip:a@pbx"].'
        ) from None
