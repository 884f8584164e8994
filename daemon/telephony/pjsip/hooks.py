"""Hooks into PJSIP's C library, for what its Python binding leaves out.

The layouts are those of its public header, pjmedia/transport.h.
"""

import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_char, c_int, c_ssize_t, c_uint
from ctypes import c_void_p as pointer
from typing import Any

import pjsua2

C = ctypes.CDLL(pjsua2.Endpoint.libInit.__globals__["_pjsua2"].__file__)
C.pjsip_rdata_get_dlg.restype = pointer
_Attach = CFUNCTYPE(c_int, pointer, pointer)
_Receive = CFUNCTYPE(None, pointer)


class _Transport(ctypes.Structure):
    """pjmedia_transport"""

    _fields_ = (("name", c_char * 32), ("type", c_int), ("op", pointer))


class _Operations(ctypes.Structure):
    """pjmedia_transport_op"""

    _fields_ = (("others", pointer * 12), ("attach2", pointer))


class _Attachment(ctypes.Structure):
    """pjmedia_transport_attach_param"""

    _fields_ = (
        ("stream", pointer),
        ("media_type", c_int),
        ("addresses", c_char * 56),
        ("addr_len", c_uint),
        ("user_data", pointer),
        ("rtp_cb", pointer),
        ("rtcp_cb", pointer),
        ("rtp_cb2", pointer),
    )


class _ReceivedPacket(ctypes.Structure):
    """pjmedia_tp_cb_param"""

    _fields_ = (("user_data", pointer), ("pkt", pointer), ("size", c_ssize_t))


def accept_request(received: Any) -> None:
    """Answers a request in a dialog with 200, from onCallTsxState."""
    request = pointer(int(received.pjRxData))
    C.pjsip_dlg_respond(pointer(C.pjsip_rdata_get_dlg(request)), request, 200, None, None, None)


class RtpTap:
    """Shows a call its decrypted packets, on PJSIP's media thread, before PJSIP has them.

    PJSIP's own reading of keys takes a second press for a repeat if it has only End packets.
    There is one tap, never freed, because a transport may outlive its call.
    """

    def __init__(self) -> None:
        self._operations: dict[int, _Operations] = {}  # our copies, by the original's address
        self._attachers: dict[int, Any] = {}  # PJSIP's own, by our copy's address
        self._listeners: dict[int, Callable[[bytes], None]] = {}  # by transport
        self._transports: dict[int, int] = {}  # by stream
        self._own_receive: Any = None
        self._attach = _Attach(self._on_attach)
        self._receive = _Receive(self._on_receive)

    def add(self, address: int, listener: Callable[[bytes], None]) -> None:
        """Taps the transport at `address`. Call it before a stream is attached to that."""
        self._listeners[address] = listener
        transport = _Transport.from_address(address)
        if transport.op in self._attachers:
            return
        if transport.op not in self._operations:
            copy = _Operations.from_buffer_copy(_Operations.from_address(transport.op))
            self._operations[transport.op] = copy
            self._attachers[ctypes.addressof(copy)] = _Attach(copy.attach2)
            copy.attach2 = ctypes.cast(self._attach, pointer)
        transport.op = ctypes.addressof(self._operations[transport.op])

    def remove(self, listener: Callable[[bytes], None]) -> None:
        self._listeners = {key: kept for key, kept in self._listeners.items() if kept != listener}
        streams = self._transports.items()
        self._transports = {key: kept for key, kept in streams if kept in self._listeners}

    def _on_attach(self, transport: int, parameters: int) -> int:
        attachment = _Attachment.from_address(parameters)
        if attachment.rtp_cb2 and attachment.media_type == pjsua2.PJMEDIA_TYPE_AUDIO:
            self._own_receive = _Receive(attachment.rtp_cb2)
            self._transports[attachment.user_data] = transport
            attachment.rtp_cb2 = ctypes.cast(self._receive, pointer)
        return int(self._attachers[_Transport.from_address(transport).op](transport, parameters))

    def _on_receive(self, parameters: int) -> None:
        packet = _ReceivedPacket.from_address(parameters)
        transport = self._transports.get(packet.user_data, 0)
        if packet.size > 0 and (listener := self._listeners.get(transport)):
            listener(ctypes.string_at(packet.pkt, packet.size))
        self._own_receive(parameters)
