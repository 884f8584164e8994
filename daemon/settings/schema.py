"""clinicline.toml, with its overrides from the environment."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from clinicline.config import SHIPPED, ConfigError, Section, read_text, read_toml, validated
from clinicline.daemon.settings.care import CareSettings
from clinicline.daemon.settings.ehr import EhrSettings, ScreenSettings
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.notifications import (
    EmailSettings,
    EscalationSettings,
    NoticeSettings,
    SmsSettings,
    WebhookSettings,
)
from clinicline.daemon.settings.outbound import OutboundSettings
from clinicline.daemon.settings.secrets import secret_files
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.types import (
    Address,
    Lowercase,
    OptionalPath,
    OptionalTarget,
    OptionalUrl,
    Seconds,
    Target,
    is_loopback,
)
from clinicline.models import library

FILE_NAME = "clinicline.toml"
# The rest are read once, by a socket, a worker or a connection.
_RELOADED = (
    "clinic",
    "triage",
    "desk",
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


class HttpSettings(Section):
    listen: Address = "127.0.0.1:8080"
    public_url: OptionalUrl = None
    tls_certificate: OptionalPath = None

    @property
    def is_https(self) -> bool:
        return bool(self.tls_certificate) or not is_loopback(self.listen)

    @property
    def url(self) -> str:
        own = f"{'https' if self.is_https else 'http'}://{self.listen}"
        named = re.sub(r"//(?:0\.0\.0\.0|\[::\])", f"//{socket.gethostname()}", own)
        return str(self.public_url or named).rstrip("/")


class ConsoleSettings(Section):
    idle_minutes: float = Field(default=30, gt=0, le=720)
    browser_phone: bool = True


class TriageSettings(Section):
    emergency_targets: tuple[Target, ...] = ()
    after_hours_emergency_targets: tuple[Target, ...] = ()
    nurse_target: OptionalTarget = ""
    after_hours_target: OptionalTarget = ""
    on_call_targets: tuple[Target, ...] = ()
    routes: dict[str, tuple[Target, ...]] = Field(default_factory=dict)
    mode: Annotated[Literal["refer", "bridge"], Lowercase] = "bridge"
    press_to_accept: bool = True
    ring_s: Seconds = 20

    def targets(self, route: str, *, is_open: bool) -> tuple[str, ...]:
        """A rule's own route first, and then the emergency targets."""
        night = () if is_open else self.after_hours_emergency_targets
        return tuple(dict.fromkeys((*self.routes.get(route, ()), *night, *self.emergency_targets)))


class DeskSettings(Section):
    staff_target: OptionalTarget = ""
    after_hours_target: OptionalTarget = ""
    answers_after_hours: bool = False
    pause_s: Seconds = 2
    listen_s: Seconds = 45
    loop_window_s: float = Field(default=60, ge=0, le=3600)


class FlowSettings(Section):
    book: bool = False
    reschedule: bool = False
    cancel: bool = False
    next_visit: bool = False
    refill: bool = False
    message: bool = False
    new_patient: bool = False
    intake: bool = False
    questions: bool = False
    dose_check: bool = False
    recall: bool = False
    check_in: bool = False
    reminder: bool = False

    @property
    def any(self) -> bool:
        """That a caller to the clinic can use."""
        others = ("recall", "check_in", "reminder")
        return any(is_on for name, is_on in vars(self).items() if name not in others)

    @property
    def rings_patients(self) -> bool:
        return self.check_in or self.reminder

    @property
    def converses(self) -> bool:
        return self.any or self.rings_patients


class PracticeSettings(Section):
    schedule_is_real: bool = False
    private_ages: tuple[int, int] = (12, 17)
    demo_patients: bool = False


class CloudSettings(Section):
    base_url: OptionalUrl = None
    model: str = ""
    api_key: SecretStr = SecretStr("")
    timeout_s: float = Field(default=2.5, gt=0, le=30)
    input_price: float = Field(default=0, ge=0)
    output_price: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError("base_url is set, so name the model too")
        return self


class SlowCloudSettings(CloudSettings):
    """No caller waits for this one."""

    timeout_s: float = Field(default=30, gt=0, le=300)


class GateSettings(Section):
    bars: dict[Annotated[str, Lowercase], Annotated[int, Field(ge=1, le=3)]] = Field(
        default_factory=dict
    )
    grade_calls: bool = False
    on_drop: Annotated[Literal["alert", "rollback"], Lowercase] = "alert"


class CallSettings(Section):
    record: bool = False
    recording_key: SecretStr = SecretStr("")
    capacity: int = Field(default=4, ge=1, le=200)
    with_staff: int = Field(default=40, ge=1, le=400)
    hold_s: Seconds = 600
    drain_s: Seconds = 60

    @field_validator("recording_key")
    @classmethod
    def _cannot_be_guessed(cls, key: SecretStr) -> SecretStr:
        if 0 < len(key) < 32:
            raise ValueError("too short. Use 32 random characters or more")
        return key


class AsrSettings(Section):
    model: str = Field(default="openai/whisper-tiny.en", min_length=1)
    window_s: int = Field(default=10, ge=6, le=30)
    workers: int = Field(default=2, ge=1, le=64)
    second_model: str = "openai/whisper-base"
    second_window_s: int = Field(default=8, ge=6, le=30)
    device: Annotated[Literal["cpu", "cuda"], Lowercase] = "cpu"
    threads: int = Field(default=1, ge=1, le=64)
    vocabulary: tuple[Annotated[str, Field(max_length=40)], ...] = Field(default=(), max_length=20)
    partial_every_ms: int = Field(default=250, ge=50, le=1000)


class TtsSettings(Section):
    voice: str = Field(default="en_US-ljspeech-medium", min_length=1)
    spanish_voice: str = ""

    @property
    def voices(self) -> list[str]:
        return [self.voice, self.spanish_voice] if self.spanish_voice else [self.voice]


class ModelSettings(Section):
    dir: Path = Field(default_factory=library.default_folder)


class StateSettings(Section):
    dir: Path = Path("state")


class StoreSettings(Section):
    url: SecretStr = SecretStr("")

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        shape = r"postgres(?:ql)?(?:\+\w+)?://(?:[^@/]*@)?(?:\[[\w:]+\]|[\w.-]*)(?::\d+)?/[\w-]+(?:\?\S*)?"
        if url and not re.fullmatch(shape, url.get_secret_value()):
            raise ValueError(
                "write it like postgresql://user:password@db.example/clinicline, "
                "with @ and / in the password as %40 and %2F"
            )
        return url


class RetentionSettings(Section):
    """0 keeps for ever."""

    recording_days: int = Field(default=90, ge=0, le=36500)
    call_days: int = Field(default=0, ge=0, le=36500)
    safety_copy_days: int = Field(default=30, ge=0, le=36500)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CLINICLINE_", env_nested_delimiter="__", extra="forbid", frozen=True
    )

    clinic: ClinicSettings = ClinicSettings()
    sip: SipSettings = SipSettings()
    http: HttpSettings = HttpSettings()
    triage: TriageSettings = TriageSettings()
    desk: DeskSettings = DeskSettings()
    flows: FlowSettings = FlowSettings()
    practice: PracticeSettings = PracticeSettings()
    ehr: EhrSettings = EhrSettings()
    screen: ScreenSettings = ScreenSettings()
    cloud: CloudSettings = CloudSettings()
    gate: GateSettings = GateSettings()
    simulator: SlowCloudSettings = SlowCloudSettings()
    judge: SlowCloudSettings = SlowCloudSettings()
    calls: CallSettings = CallSettings()
    outbound: OutboundSettings = OutboundSettings()
    care: CareSettings = CareSettings()
    asr: AsrSettings = AsrSettings()
    tts: TtsSettings = TtsSettings()
    models: ModelSettings = Field(default_factory=ModelSettings)
    state: StateSettings = StateSettings()
    store: StoreSettings = StoreSettings()
    retention: RetentionSettings = RetentionSettings()
    alerts: WebhookSettings = WebhookSettings()
    console: ConsoleSettings = ConsoleSettings()
    escalation: EscalationSettings = EscalationSettings()
    notices: NoticeSettings = NoticeSettings()
    email: EmailSettings = EmailSettings()
    sms: SmsSettings = SmsSettings()
    pharmacy: WebhookSettings = WebhookSettings()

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
        """Everyone who may be rung, with a key that names them."""
        lists = {f"triage.routes.{name}": route for name, route in self.triage.routes.items()}
        for section in ("outbound", "desk", "triage"):
            for key, value in reversed(vars(getattr(self, section)).items()):
                if key.endswith(("_target", "_targets")):
                    lists[f"{section}.{key}"] = value if isinstance(value, tuple) else (value,)
        return {target: key for key, targets in lists.items() for target in targets if target}

    def reloaded(self, fresh: Self) -> tuple[Self, list[str]]:
        """With what a reload may change, and the changed sections that wait for a restart."""
        bounds = fresh.calls.model_dump(include={"capacity", "with_staff"})
        calls = self.calls.model_copy(update=bounds)
        changes = {name: getattr(fresh, name) for name in _RELOADED} | {"calls": calls}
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
    values = read_toml(path) if folder else read_toml(SHIPPED / "demo" / FILE_NAME) if demo else {}
    # BaseSettings would take a key like _env_file as an instruction.
    if private := [key for key in values if key.startswith("_")]:
        raise ConfigError(f"{path}: {private[0]}: unknown key. Remove it.")

    secrets = secret_files(folder) if folder else {}
    for name, file in secrets.items():
        section, _, key = name.partition(".")
        if isinstance(table := values.setdefault(section, {}), dict):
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
