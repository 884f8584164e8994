"""Hooks into baresip's C library, for what its Python binding leaves out.

They run on baresip's own thread. setup.cfg pins the binding, and with it the layouts used here.
"""

import asyncio
import contextlib
import ctypes
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint16, c_uint32
from ctypes import c_void_p as pointer
from typing import Any

from baresip import _native

from clinicline.daemon.telephony.leg import FAILURE_REASON
from clinicline.daemon.telephony.packet_tap import is_accepted_info
from clinicline.daemon.telephony.sip.dialog import Dialog
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.sdp import has_sdp, usable_audio

_AFTER_SRTP = 100  # a UDP helper's layer
_Trace = CFUNCTYPE(None, c_bool, c_int, pointer, pointer, pointer, c_size_t, pointer)
_Listener = CFUNCTYPE(c_bool, pointer, pointer)
_EventHandler = CFUNCTYPE(None, c_int, pointer, pointer)
_UdpHelper = CFUNCTYPE(c_bool, pointer, pointer, pointer)


class _Buffer(ctypes.Structure):
    """struct mbuf"""

    _fields_ = (("buf", pointer), ("size", c_size_t), ("pos", c_size_t), ("end", c_size_t))


class _ListElement(ctypes.Structure):
    """struct le"""

    _fields_ = (("prev", pointer), ("next", pointer), ("list", pointer), ("data", pointer))


_C = ctypes.CDLL(_native.__file__)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "audio_strm": (pointer, pointer),
    "bevent_get_call": (pointer, pointer),
    "bevent_register": (c_int, _EventHandler, pointer),
    "bp_call_handle_find": (c_uint32, pointer),
    "call_audio": (pointer, pointer),
    "list_head": (pointer, pointer),
    "list_insert_after": (None, pointer, pointer, pointer, pointer),
    "list_unlink": (None, pointer),
    "mbuf_alloc": (pointer, c_size_t),
    "mbuf_write_str": (c_int, pointer, c_char_p),
    "mem_deref": (pointer, pointer),
    "rtp_sock": (pointer, pointer),
    "sa_ntop": (c_int, pointer, c_char_p, c_int),
    "sa_port": (c_uint16, pointer),
    "sip_listen": (c_int, POINTER(pointer), pointer, c_bool, _Listener, pointer),
    "sip_msg_decode": (c_int, POINTER(pointer), pointer),
    "sip_set_trace_handler": (None, pointer, _Trace),
    "sip_treply": (c_int, pointer, pointer, pointer, c_uint16, c_char_p),
    "sipsess_find": (pointer, pointer, pointer),
    "sipsess_set_close_headers": (c_int, pointer, c_char_p),
    "stream_rtp_sock": (pointer, pointer),
    "uag_sip": (pointer,),
    "uag_sipsess_sock": (pointer,),
    "udp_helper_find": (pointer, pointer, c_int),
    "udp_register_helper": (c_int, pointer, pointer, c_int, pointer, _UdpHelper, pointer),
}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _function = getattr(_C, _name)
    _function.restype = _result
    _function.argtypes = _arguments


@contextlib.contextmanager
def _stack_paused() -> Iterator[None]:
    """Waits for baresip's thread to finish what it is doing, so never use it on the event loop."""
    _C.re_thread_enter()
    try:
        yield
    finally:
        _C.re_thread_leave()


def _address(socket_address: int) -> str:
    text = ctypes.create_string_buffer(64)
    _C.sa_ntop(socket_address, text, len(text))
    host = text.value.decode()
    port = _C.sa_port(socket_address)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Hooks:
    """`on_message` runs on the event loop. `on_packet` runs on baresip's thread."""

    def __init__(
        self,
        on_message: Callable[[SipMessage], None],
        on_packet: Callable[[int, bytes], None],
        *,
        srtp: bool,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_message = on_message
        self._on_packet = on_packet
        self._srtp = srtp
        self._received = SipMessage.parse(b"")
        # C holds only their addresses.
        self._trace = _Trace(self._on_trace)
        self._listener = _Listener(self._on_request)
        self._event_handler = _EventHandler(self._on_event)
        self._udp_helper = _UdpHelper(self._on_datagram)
        self._listening = pointer()

    def install(self) -> None:
        with _stack_paused():
            _C.sip_set_trace_handler(_C.uag_sip(), self._trace)
            _C.bevent_register(self._event_handler, None)
            _C.sip_listen(self._listening, _C.uag_sip(), True, self._listener, None)
            # It goes after the two transaction layers, which absorb repeats, and before baresip's.
            listeners = _ListElement.from_address(self._listening.value or 0).list
            transactions = _ListElement.from_address(_C.list_head(listeners)).next
            _C.list_unlink(self._listening)
            _C.list_insert_after(listeners, transactions, self._listening, self._listening)

    def _on_trace(
        self, is_sent: bool, _transport: int, source: int, _to: int, data: int, size: int, _: int
    ) -> None:
        text = ctypes.string_at(data, size)
        message = SipMessage.parse(text, is_sent=is_sent, source=_address(source))
        if not is_sent:
            self._received = message
        with contextlib.suppress(RuntimeError):  # baresip outlives the loop
            self._loop.call_soon_threadsafe(self._on_message, message)

    def _on_request(self, request: int, _: int) -> bool:
        """True if it has been answered here. It is the message that was last traced."""
        reply = self._reply_to(self._received)
        if not reply or not _C.sipsess_find(_C.uag_sipsess_sock(), request):
            return False
        status, reason = reply
        _C.sip_treply(None, _C.uag_sip(), request, status, reason)
        return True

    def _reply_to(self, request: SipMessage) -> tuple[int, bytes] | None:
        if is_accepted_info(request):
            return 200, b"OK"
        # baresip would accept such an offer with no codec, and stop the audio.
        is_offer = request.method in ("INVITE", "UPDATE") and has_sdp(request)
        if is_offer and not usable_audio(request.body, srtp=self._srtp):
            return 488, b"Not Acceptable Here"
        return None

    def _on_event(self, _kind: int, event: int, _: int) -> None:
        """Taps a call's RTP socket as soon as it has one. The tap is freed with the socket."""
        call = _C.bevent_get_call(event)
        handle = call and _C.bp_call_handle_find(call)
        socket = _C.rtp_sock(_C.stream_rtp_sock(_C.audio_strm(_C.call_audio(call))))
        if handle and socket and not _C.udp_helper_find(socket, _AFTER_SRTP):
            _C.udp_register_helper(None, socket, _AFTER_SRTP, None, self._udp_helper, handle)

    def _on_datagram(self, _source: int, buffer: int, handle: int) -> bool:
        data = _Buffer.from_address(buffer)
        self._on_packet(handle, ctypes.string_at(data.buf + data.pos, data.end - data.pos))
        return False  # baresip still counts it, for RTCP


def mark_as_failed(dialog: Dialog) -> None:
    """Puts the Reason header on its BYE. baresip finds a session only by a message in it."""
    lines = ("BYE sip:self SIP/2.0", f"From: {dialog.remote}", f"To: {dialog.local}")
    text = "\r\n".join((*lines, f"Call-ID: {dialog.call_id}", "", "")).encode()
    with _stack_paused():
        buffer = _C.mbuf_alloc(len(text))
        message = pointer()
        _C.mbuf_write_str(buffer, text)
        _Buffer.from_address(buffer).pos = 0
        if not _C.sip_msg_decode(message, buffer):
            session = _C.sipsess_find(_C.uag_sipsess_sock(), message)
            _C.sipsess_set_close_headers(session, f"Reason: {FAILURE_REASON}\r\n".encode())
        _C.mem_deref(message)
        _C.mem_deref(buffer)
