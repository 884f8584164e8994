"""The SIP engine for a carrier trunk or a site behind NAT, on the site's own PJSIP build."""

import asyncio
import contextlib
import ipaddress
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pjsua2

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.tasks import Tasks, log_fault
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.settings.types import split_address
from clinicline.daemon.telephony.leg import EngineError, Leg
from clinicline.daemon.telephony.packet_tap import PacketTap
from clinicline.daemon.telephony.pjsip.hooks import C
from clinicline.daemon.telephony.pjsip.leg import PjsipLeg
from clinicline.daemon.telephony.sip.dialog_store import DialogStore
from clinicline.daemon.telephony.sip.identity import dialling_headers
from clinicline.daemon.telephony.sip.registration import Registration, register_again_after_s
from clinicline.dsp.audio import RATE

_POLL_S = 0.005
_EVENTS_AT_ONCE = 20
_MOST_LEGS = 800
_CLOSES_IN_S = 0.5
_RESOLVERS = Path("/etc/resolv.conf")
_IPV4_TRANSPORTS = {
    "udp": pjsua2.PJSIP_TRANSPORT_UDP,
    "tcp": pjsua2.PJSIP_TRANSPORT_TCP,
    "tls": pjsua2.PJSIP_TRANSPORT_TLS,
}
_IPV6_TRANSPORTS = {
    "udp": pjsua2.PJSIP_TRANSPORT_UDP6,
    "tcp": pjsua2.PJSIP_TRANSPORT_TCP6,
    "tls": pjsua2.PJSIP_TRANSPORT_TLS6,
}


def _stack_config(most_calls: int) -> Any:
    config = pjsua2.EpConfig()
    user_agent = config.uaConfig
    media = config.medConfig
    user_agent.threadCnt = 0
    user_agent.mainThreadOnly = True
    user_agent.maxCalls = most_calls
    user_agent.userAgent = "Clinicline"
    # Without these it would look names up on the event loop, and stall every call.
    with contextlib.suppress(OSError):
        for server in re.findall(r"(?m)^nameserver\s+([\d.]+)\s*$", _RESOLVERS.read_text())[:4]:
            user_agent.nameserver.append(server)
    media.clockRate = RATE
    media.noVad = True
    media.ecTailLen = 0
    media.maxMediaPorts = 2 * most_calls + 8
    # Its messages quote callers' addresses, which must stay out of the log.
    config.logConfig.level = 0
    config.logConfig.consoleLevel = 0
    config.logConfig.msgLogging = 0
    return config


def _open_stack(most_calls: int) -> Any:
    stack = pjsua2.Endpoint()
    # Until it has its config, it logs to standard output.
    C.pj_log_set_level(0)
    stack.libCreate()
    stack.libInit(_stack_config(most_calls))
    return stack


def _compiled_limit() -> int:
    """PJSIP silently cuts the number that it is asked for, and only its C interface tells."""
    stack = _open_stack(_MOST_LEGS)
    try:
        return int(C.pjsua_call_get_max_count())
    finally:
        stack.libDestroy()


def _bind(config: Any, sip: SipSettings, port: int) -> Any:
    host = split_address(sip.listen)[0]
    config.port = port
    config.publicAddress = str(sip.advertise or "")
    config.boundAddress = "" if ipaddress.ip_address(host).is_unspecified else host
    return config


def _transport(sip: SipSettings) -> tuple[int, Any]:
    host, port = split_address(sip.listen)
    config = _bind(pjsua2.TransportConfig(), sip, port)
    if sip.transport == "tls":
        tls = config.tlsConfig
        tls.certFile = str(sip.tls_certificate)
        tls.privKeyFile = str(sip.tls_certificate)
        tls.CaListFile = str(sip.tls_ca)
        tls.verifyServer = True
    types = _IPV6_TRANSPORTS if ":" in host else _IPV4_TRANSPORTS
    return types[sip.transport], config


def _account_config(sip: SipSettings, transport: int) -> Any:
    config = pjsua2.AccountConfig()
    config.idUri = f"<sip:{sip.user}@{sip.domain}>"
    config.sipConfig.transportId = transport
    if sip.registrar:
        config.regConfig.registrarUri = sip.routed(sip.registrar)
        config.regConfig.timeoutSec = sip.register_every_s
        config.regConfig.retryIntervalSec = 0
    if password := sip.password.get_secret_value():
        login = pjsua2.AuthCredInfo("digest", "*", sip.auth_id or sip.user, 0, password)
        config.sipConfig.authCreds.append(login)
    if sip.outbound_proxy:
        config.sipConfig.proxies.append(f"<{sip.routed(sip.outbound_proxy)};lr>")
    config.callConfig.prackUse = pjsua2.PJSUA_100REL_OPTIONAL
    config.callConfig.timerSessExpiresSec = sip.session_expires_s
    # With no address given, the one that the registrar sees is used.
    nat = config.natConfig
    nat.contactRewriteUse = 0 if sip.advertise else 2
    nat.viaRewriteUse = 0 if sip.advertise else 1
    nat.sdpNatRewriteUse = 0 if sip.advertise else 1
    media = config.mediaConfig
    first, last = map(int, sip.rtp_ports.split("-"))
    _bind(media.transportConfig, sip, first).portRange = last - first - 1
    media.srtpUse = pjsua2.PJMEDIA_SRTP_MANDATORY if sip.srtp else pjsua2.PJMEDIA_SRTP_DISABLED
    # The suite that every peer has. Two of the others have a weak, 32-bit tag.
    suite = pjsua2.SrtpCrypto()
    suite.name = "AES_CM_128_HMAC_SHA1_80"
    media.srtpOpt.cryptos.append(suite)
    media.srtpSecureSignaling = 0
    # Locking the codec costs a re-INVITE, and a peer that ignores it loses the call.
    media.lockCodecEnabled = False
    return config


class _Account(pjsua2.Account):  # type: ignore[misc]
    def __init__(self, on_call: Callable[[Any], None], on_registration: Callable[[Any], None]):
        super().__init__()
        self._on_call = on_call
        self._on_registration = on_registration

    def onIncomingCall(self, call: Any) -> None:
        self._on_call(call)

    def onRegState(self, state: Any) -> None:
        self._on_registration(state)


class PjsipEngine:
    def __init__(self, settings: SipSettings, dialog_store: DialogStore) -> None:
        self.most_legs = _compiled_limit()
        self._settings = settings
        self._tasks = Tasks()
        self._legs: list[PjsipLeg] = []
        self._arrived: list[PjsipLeg] = []
        self._disallowed: list[PjsipLeg] = []
        self._registers_at = math.inf
        self._registration = Registration(settings.domain)
        self._dialog_store = dialog_store
        self._stack: Any = None
        self._account: Any = None

    @property
    def registered(self) -> bool | None:
        return self._registration.is_live if self._settings.registrar else None

    async def start(self, on_call: Callable[[Leg], None], on_death: Callable[[], None]) -> None:
        self._dialog_store.start()
        if self._settings.registrar:
            self._registration.begin()
        try:
            stack = _open_stack(self.most_legs)
            self._stack = stack
            # This loads OpenSSL's digests, without which a 1.0 build cannot answer a challenge.
            stack.utilSslGetAvailableCiphers()
            transport_type, transport_config = _transport(self._settings)
            transport = stack.transportCreate(transport_type, transport_config)
            stack.libStart()
            stack.audDevManager().setNullDev()
            for codec in stack.codecEnum2():
                is_g711 = codec.codecId.startswith("PCM")
                stack.codecSetPriority(codec.codecId, 128 if is_g711 else 0)
            account = _Account(self._on_incoming, self._on_registration)
            account.create(_account_config(self._settings, transport), True)
        except pjsua2.Error as error:
            why = error.reason
            raise EngineError(f"sip: the engine did not start: {why}. Check [sip].") from None
        self._account = account
        self._tasks.start(self._run(on_call, on_death))

    async def _run(self, on_call: Callable[[Leg], None], on_death: Callable[[], None]) -> None:
        try:
            while True:
                self._poll(on_call)
                await asyncio.sleep(_POLL_S)
        except Exception as error:  # noqa: BLE001 - the daemon must restart, and not sit deaf
            log_fault("running the SIP engine", error)
            on_death()

    def _poll(self, on_call: Callable[[Leg], None]) -> None:
        for _ in range(_EVENTS_AT_ONCE):
            self._free_ended()
            handled = self._stack.libHandleEvents(0)
            # PJSIP aborts the process if a call is hung up within its own incoming callback.
            while self._disallowed:
                self._disallowed.pop().refuse(403)
            while self._arrived:
                on_call(self._arrived.pop(0))
            if handled <= 0:
                break
        if time.monotonic() >= self._registers_at and not self._registration.is_withdrawn:
            self._registers_at = time.monotonic() + register_again_after_s(None)
            with contextlib.suppress(pjsua2.Error):
                self._account.setRegistration(True)

    def _free_ended(self) -> None:
        self._legs = [leg for leg in self._legs if not leg.free_if_over()]

    def _new_leg(self, number: int = pjsua2.PJSUA_INVALID_ID) -> PjsipLeg:
        is_placed = number == pjsua2.PJSUA_INVALID_ID
        tap = PacketTap(self._dialog_store, is_placed=is_placed, srtp=self._settings.srtp)
        leg = PjsipLeg(self._account, self._settings.routed, number, tap)
        self._legs.append(leg)
        return leg

    def _on_incoming(self, call: Any) -> None:
        leg = self._new_leg(call.callId)
        source = split_address(call.rdata.srcAddress)[0]
        allowed = self._settings.allow
        if allowed and not any(ipaddress.ip_address(source) in network for network in allowed):
            self._disallowed.append(leg)
            line_metrics.REFUSED.labels("source").inc()
            return
        leg.take_invite(call.rdata)
        self._arrived.append(leg)

    def _on_registration(self, state: Any) -> None:
        if 200 <= state.code < 300 and state.expiration > 0:
            self._registration.granted(state.expiration)
            self._registers_at = math.inf
        else:
            self._registration.failed(f"{state.code} {state.reason}", state.code)
            self._registers_at = time.monotonic() + register_again_after_s(state.code)

    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        self._free_ended()
        leg = self._new_leg()
        leg.dial(target, dialling_headers(showing, self._settings.domain, call_id))
        return leg

    def withdraw(self) -> None:
        if self._account and self._settings.registrar and not self._registration.is_withdrawn:
            self._registration.withdraw()
            with contextlib.suppress(pjsua2.Error):
                self._account.setRegistration(False)

    async def close(self) -> None:
        self.withdraw()
        await self._tasks.close(grace_s=_CLOSES_IN_S)
        self._dialog_store.close()
