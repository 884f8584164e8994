"""Loads the SIP engine that the settings name, and not the other."""

from pathlib import Path

from clinicline.daemon.sip_settings import Sip
from clinicline.daemon.telephony.journal import Journal
from clinicline.daemon.telephony.leg import Engine, EngineError


def load_engine(settings: Sip, state: Path) -> Engine:
    """Nothing is written to the state folder until the engine is started."""
    settings.check_certificates()
    if settings.engine == "baresip":
        from clinicline.daemon.telephony.baresip_engine import BaresipEngine

        return BaresipEngine(settings, Journal(state))
    try:
        from clinicline.daemon.telephony.pjsip_engine import PjsipEngine
    except ImportError as error:
        raise EngineError(
            f"sip.engine: pjsua2 cannot be loaded ({error}). "
            "Install your PJSIP build's Python bindings: see docs/telephony.md."
        ) from None
    return PjsipEngine(settings, Journal(state))
