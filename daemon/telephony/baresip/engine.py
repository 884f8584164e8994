"""The default SIP engine: listens, registers and dials."""

import asyncio
import contextlib
import functools
import logging
import shutil
from collections import deque
from collections.abc import Callable

from baresip import Account, BaresipError, Call, Config, Event, Runtime, StackEvent, UserAgent
from baresip.errors import split_status

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.types import split_address
from clinicline.daemon.telephony.baresip.hooks import Hooks
from clinicline.daemon.telephony.baresip.leg import BaresipLeg
from clinicline.daemon.telephony.leg import EngineError, Leg
from clinicline.daemon.telephony.packet_tap import PacketTap
from clinicline.daemon.telephony.sip.dialog_store import DialogStore
from clinicline.daemon.telephony.sip.identity import READ_HEADERS, dialling_headers
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.registration import (
    Registration,
    register_again_after_s,
    seconds_granted,
)

log = logging.getLogger(__name__)

# Longer than a SIP transaction lasts. If we retried sooner, the old one would undo the new one.
_REGISTERS_IN_S = 35


def stack_config(sip: SipSettings) -> Config:
    host, port = split_address(sip.listen)
    # baresip puts TLS one port up from the one that it is given.
    if port and sip.transport == "tls":
        port -= 1
    listen = f"{sip.listen.rpartition(':')[0]}:{port}"
    # Its messages quote callers' addresses, which must stay out of the log.
    logging.getLogger("baresip").setLevel(logging.CRITICAL)
    lines = [
        f"sip_listen {listen}",
        f"sip_transports {sip.transport}",
        f"sip_trans_def {sip.transport}",
    ]
    if sip.transport == "tls":
        lines += [
            f"sip_certificate {sip.tls_certificate}",
            f"sip_cafile {sip.tls_ca}",
            "sip_verify_server yes",
        ]
    lines.append(f"rtp_ports {sip.rtp_ports}")
    # With a jitter buffer, a jump in RTP timestamps makes the call deaf.
    lines.append("audio_jitter_buffer_type off")
    return Config(
        net_interface=None if host in ("0.0.0.0", "::") else host,
        # Admission is the switchboard's job, and an emergency's legs must never be refused.
        max_concurrent_calls=None,
        expose_headers=READ_HEADERS,
        native_log_level="error",
        extra_config_text="\n".join(lines),
    )


async def place_call(
    runtime: Runtime,
    user_agent: UserAgent,
    target: str,
    headers: dict[str, str],
    attach: Callable[[Call], None] = lambda _: None,
) -> Call:
    """A quick answer or refusal can come before the Call that listens for it, so it is replayed."""
    early: list[StackEvent] = []
    runtime.subscribe(early.append)
    try:
        call = await user_agent.dial(target, headers)
    finally:
        runtime.unsubscribe(early.append)
    attach(call)
    for event in early:
        call._on_stack_event(event)
    return call


class BaresipEngine:
    most_legs = None

    def __init__(self, settings: SipSettings, dialog_store: DialogStore) -> None:
        self._settings = settings
        self._domain = settings.domain
        self._runtime = Runtime()
        self._tasks = Tasks()
        self._registering: asyncio.Task[None] | None = None
        self._user_agent: UserAgent
        self._registration = Registration(settings.domain)
        self._own_contact = ""
        self._granted_s = settings.register_every_s
        self._dialog_store = dialog_store
        self._legs: dict[int, BaresipLeg] = {}  # by baresip's handle
        # A call's first messages come before the call does.
        self._invites: deque[SipMessage] = deque(maxlen=256)

    @property
    def registered(self) -> bool | None:
        return self._registration.is_live if self._settings.registrar else None

    async def start(self, on_call: Callable[[Leg], None], on_death: Callable[[], None]) -> None:
        self._dialog_store.start()
        sip = self._settings
        account_params = ["catchall=yes"]
        if sip.srtp:
            account_params.append("mediaenc=srtp-mand")
        account = Account(
            sip.user,
            self._domain,
            sip.password.get_secret_value(),
            registrar=sip.routed(sip.outbound_proxy) if sip.outbound_proxy else None,
            transport=sip.transport,
            reg_interval=sip.register_every_s if sip.registrar else 0,
            auth_user=sip.auth_id or None,
            extra_params=tuple(account_params),
        )
        try:
            await self._runtime.start(stack_config(sip))
            self._hooks = Hooks(self._on_message, self._on_packet, srtp=sip.srtp)
            await asyncio.to_thread(self._hooks.install)
            self._user_agent = await UserAgent.create(
                self._runtime, account, transfer_policy="reject"
            )
        except BaresipError as error:
            raise EngineError(f"sip: the engine did not start: {error}. Check [sip].") from None
        self._runtime.on_dead = on_death

        def incoming(call: Call) -> None:
            leg = self._new_leg(is_placed=False)
            self._attach(leg, call)
            on_call(leg)

        self._user_agent.on_incoming(incoming)
        if sip.registrar:
            self._registering = self._tasks.start(self._stay_registered())

    def _new_leg(self, *, is_placed: bool) -> BaresipLeg:
        tap = PacketTap(self._dialog_store, is_placed=is_placed, srtp=self._settings.srtp)
        return BaresipLeg(self._runtime, self._tasks, tap)

    def _attach(self, leg: BaresipLeg, call: Call) -> None:
        def on_event(event: StackEvent) -> None:
            if event.event is Event.CALL_CLOSED:
                self._legs.pop(call.handle, None)
            elif event.call_id and not leg.sip_call_id:
                self._catch_up(leg, event.call_id)

        self._legs[call.handle] = leg
        if call.call_id:
            self._catch_up(leg, call.call_id)
        call.on(on_event)
        leg.attach(call)

    def _catch_up(self, leg: BaresipLeg, call_id: str) -> None:
        """Replays missed messages from the latest INVITE, since a proxy may offer a call twice."""
        leg.sip_call_id = call_id
        missed: list[SipMessage] = []
        for message in reversed(self._invites):
            if message.call_id == call_id:
                missed.insert(0, message)
                if not message.status and leg.owns(message):
                    break
        for message in missed:
            leg.see(message)

    def _on_message(self, message: SipMessage) -> None:
        if message.method == "REGISTER":
            self._note_grant(message)
            return
        if message.method == "INVITE":
            self._invites.append(message)
        if call_id := message.call_id:
            for leg in self._legs.values():
                if leg.sip_call_id == call_id:
                    leg.see(message)

    def _on_packet(self, handle: int, data: bytes) -> None:
        if leg := self._legs.get(handle):
            leg.receiver.hear(data)

    def _note_grant(self, message: SipMessage) -> None:
        if message.is_sent and not message.status:
            self._own_contact = message.header("Contact")
        elif message.is_success and not message.is_sent:
            granted_s = seconds_granted(message, self._own_contact)
            self._granted_s = granted_s or self._settings.register_every_s

    async def _stay_registered(self) -> None:
        """baresip renews a registration, but after a failure it backs off for many minutes."""
        lost = asyncio.Event()

        def on_event(event: StackEvent) -> None:
            if event.event is Event.REGISTER_OK:
                self._registration.granted(self._granted_s)
            elif event.event is Event.REGISTER_FAIL:
                why = event.text or "no reason was given"
                self._registration.failed(why, split_status(why)[0])
                lost.set()

        self._user_agent.on(on_event)
        self._registration.begin()
        while True:
            lost.clear()
            try:
                await self._user_agent.register(timeout=_REGISTERS_IN_S)
            except BaresipError as error:
                status = getattr(error, "status", None)
                self._registration.failed(str(error), status)
                await asyncio.sleep(register_again_after_s(status))
            else:
                await lost.wait()

    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        headers = dialling_headers(showing, self._domain, call_id)
        leg = self._new_leg(is_placed=True)
        self._tasks.start(self._dial(leg, self._settings.routed(target), headers))
        return leg

    async def _dial(self, leg: BaresipLeg, target: str, headers: dict[str, str]) -> None:
        try:
            attach = functools.partial(self._attach, leg)
            await place_call(self._runtime, self._user_agent, target, headers, attach)
        except BaresipError as error:
            log.warning("Could not dial %s: %s", target, error)
            leg.fail()

    def withdraw(self) -> None:
        async def unregister() -> None:
            with contextlib.suppress(BaresipError):
                await self._user_agent.unregister(timeout=2)

        if self._registering and self._registering.cancel():
            self._registration.withdraw()
            self._tasks.start(unregister())

    async def close(self) -> None:
        self.withdraw()
        await self._tasks.close(grace_s=2)
        self._dialog_store.close()
        # Closing the stack while a REGISTER is unanswered corrupts the heap, so it is left up.
        if self._runtime._conf_dir:
            shutil.rmtree(self._runtime._conf_dir, ignore_errors=True)
