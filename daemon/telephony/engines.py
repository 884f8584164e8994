"""Loads the SIP engine that the settings name: baresip or PJSIP. The other is never imported."""

from pathlib import Path

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.leg import Engine, EngineError
from clinicline.daemon.telephony.sip.dialog_store import DialogStore


def load_engine(settings: SipSettings, state: Path) -> Engine:
    """Nothing is written to the state folder until the engine is started."""
    settings.check_certificates()
    if settings.engine == "baresip":
        from clinicline.daemon.telephony.baresip.engine import BaresipEngine

        return BaresipEngine(settings, DialogStore(state))
    try:
        from clinicline.daemon.telephony.pjsip.engine import PjsipEngine
    except ImportError as error:
        raise EngineError(
            f"sip.engine: pjsua2 cannot be loaded ({error}). "
            "Install your PJSIP build's Python bindings: see docs/telephony.md."
        ) from None
    return PjsipEngine(settings, DialogStore(state))
