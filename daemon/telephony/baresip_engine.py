"""The default SIP engine: listens, registers and dials."""

import asyncio
import contextlib
import logging
import shutil
from collections.abc import Callable
from weakref import WeakSet

from baresip import Account, BaresipError, Call, Config, Event, Runtime, StackEvent, UserAgent

from clinicline.daemon.shapes import split_address
from clinicline.daemon.sip_settings import Sip
from clinicline.daemon.tasks import Tasks
from clinicline.daemon.telephony.baresip_hooks import Hooks
from clinicline.daemon.telephony.baresip_leg import BaresipLeg
from clinicline.daemon.telephony.identity import READ_HEADERS, dialling_headers
from clinicline.daemon.telephony.leg import EngineError, Leg, register_again_after_s
from clinicline.daemon.telephony.sip_message import SipMessage

log = logging.getLogger(__name__)


def stack_config(sip: Sip) -> Config:
    host, port = split_address(sip.listen)
    # baresip puts TLS one port up from the one that it is given.
    listen = f"{sip.listen.rpartition(':')[0]}:{port - bool(port and sip.transport == 'tls')}"
    tls = f"sip_certificate {sip.tls_certificate}", f"sip_cafile {sip.tls_ca}"
    # Its messages quote callers' addresses, which must stay out of the log.
    logging.getLogger("baresip").setLevel(logging.CRITICAL)
    lines = (
        f"sip_listen {listen}",
        f"sip_transports {sip.transport}",
        f"sip_trans_def {sip.transport}",
        *((*tls, "sip_verify_server yes") if sip.transport == "tls" else ()),
        f"rtp_ports {sip.rtp_ports}",
        # With a jitter buffer, a jump in RTP timestamps makes the call deaf.
        "audio_jitter_buffer_type off",
    )
    return Config(
        net_interface=None if host in ("0.0.0.0", "::") else host,
        # Admission is the line's job, and an emergency's legs must never be refused.
        max_concurrent_calls=None,
        expose_headers=READ_HEADERS,
        native_log_level="error",
        extra_config_text="\n".join(lines),
    )


async def place_call(
    runtime: Runtime,
    agent: UserAgent,
    target: str,
    headers: dict[str, str],
    attach: Callable[[Call], None] = lambda _: None,
) -> Call:
    """A quick answer or refusal can come before the Call that listens for it, so it is replayed."""
    early: list[StackEvent] = []
    runtime.subscribe(early.append)
    try:
        call = await agent.dial(target, headers)
    finally:
        runtime.unsubscribe(early.append)
    attach(call)
    for event in early:
        call._on_stack_event(event)
    return call


class BaresipEngine:
    most_legs = None

    def __init__(self, settings: Sip) -> None:
        self.registered = False if settings.registrar else None
        self._settings = settings
        self._domain = settings.domain
        self._runtime = Runtime()
        self._tasks = Tasks()
        self._registering: asyncio.Task[None] | None = None
        self._agent: UserAgent
        self._legs: WeakSet[BaresipLeg] = WeakSet()

    async def start(self, on_call: Callable[[Leg], None], on_death: Callable[[], None]) -> None:
        sip = self._settings
        account = Account(
            sip.user,
            self._domain,
            sip.password.get_secret_value(),
            registrar=sip.routed(sip.outbound_proxy) if sip.outbound_proxy else None,
            transport=sip.transport,
            reg_interval=sip.register_every_s if sip.registrar else 0,
            auth_user=sip.auth_id or None,
            extra_params=("catchall=yes", *["mediaenc=srtp-mand"] * sip.srtp),
        )
        try:
            await self._runtime.start(stack_config(sip))
            self._agent = await UserAgent.create(self._runtime, account, transfer_policy="reject")
        except BaresipError as error:
            raise EngineError(f"sip: the engine did not start: {error}. Check [sip].") from None
        self._runtime.on_dead = on_death
        self._hooks = Hooks(self._on_message)

        def incoming(call: Call) -> None:
            leg = BaresipLeg(self._runtime, self._tasks)
            self._legs.add(leg)
            leg.attach(call)
            on_call(leg)

        self._agent.on_incoming(incoming)
        if sip.registrar:
            self._registering = self._tasks.start(self._stay_registered())

    def _on_message(self, message: SipMessage) -> None:
        for leg in self._legs:
            if leg.sip_call_id == message.call_id:
                leg.referral.see(message)

    async def _stay_registered(self) -> None:
        """baresip renews a registration, but after a failure it backs off for many minutes."""
        lost = asyncio.Event()

        def on_event(event: StackEvent) -> None:
            if event.event is Event.REGISTER_FAIL:
                lost.set()

        self._agent.on(on_event)
        while True:
            try:
                await self._agent.register()
            except BaresipError as error:
                log.warning("Not registered with %s: %s", self._domain, error)
                await asyncio.sleep(register_again_after_s(getattr(error, "status", None)))
                continue
            log.info("Registered with %s", self._domain)
            self.registered = True
            lost.clear()
            await lost.wait()
            self.registered = False

    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        headers = dialling_headers(showing, self._domain, call_id)
        leg = BaresipLeg(self._runtime, self._tasks)
        self._legs.add(leg)
        self._tasks.start(self._dial(leg, self._settings.routed(target), headers))
        return leg

    async def _dial(self, leg: BaresipLeg, target: str, headers: dict[str, str]) -> None:
        try:
            await place_call(self._runtime, self._agent, target, headers, leg.attach)
        except BaresipError as error:
            log.warning("Could not dial %s: %s", target, error)
            leg.fail()

    def withdraw(self) -> None:
        async def unregister() -> None:
            with contextlib.suppress(BaresipError):
                await self._agent.unregister(timeout=2)

        if self._registering and self._registering.cancel():
            self.registered = False
            self._tasks.start(unregister())

    async def close(self) -> None:
        self.withdraw()
        await self._tasks.close(grace_s=2)
        # Closing the stack while a REGISTER is unanswered corrupts the heap, so it is left up.
        if self._runtime._conf_dir:
            shutil.rmtree(self._runtime._conf_dir, ignore_errors=True)
