"""Hooks into baresip's C library, for what its Python binding leaves out."""

import asyncio
import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_bool, c_int, c_size_t, c_void_p

from baresip import _native

from clinicline.daemon.telephony.sip_message import SipMessage

_C = ctypes.CDLL(_native.__file__)
_C.uag_sip.restype = c_void_p
_C.sip_set_trace_handler.argtypes = [c_void_p, c_void_p]
_Trace = CFUNCTYPE(None, c_bool, c_int, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p)


class Hooks:
    def __init__(self, on_message: Callable[[SipMessage], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_message = on_message
        self._trace = _Trace(self._on_trace)
        _C.sip_set_trace_handler(_C.uag_sip(), self._trace)

    def _on_trace(
        self, is_sent: bool, _transport: int, _from: int, _to: int, data: int, size: int, _: int
    ) -> None:
        message = SipMessage.parse(ctypes.string_at(data, size), is_sent=is_sent)
        self._loop.call_soon_threadsafe(self._on_message, message)
