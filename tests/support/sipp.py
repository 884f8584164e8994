"""SIPp as the PBX, the caller and the staff. A scenario is a list of the steps below.

Unlike tools/sim/phone.py, it shares no SIP code with the daemon, so it checks our engines
independently.
"""

import contextlib
import re
import socket
import subprocess
import time
from pathlib import Path
from uuid import uuid4

from clinicline.tools.sim.ports import free_port
from tests.support.audio import needs
from tests.support.tunnel import Tunnel

PATIENCE_S = 40


def until(condition, what="the condition", seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def _send(lines, body="", retransmit=False):
    text = "\n".join([*filter(None, lines), "Content-Length: [len]", "", body])
    opening = '<send retrans="500">' if retransmit else "<send>"
    return f"{opening}<![CDATA[\n{text}\n]]></send>"


def _sdp(direction="sendrecv", version=1, address="127.0.0.1", audio="RTP/[profile] [codec]"):
    return (
        f"v=0\no=- 1 {version} IN IP4 127.0.0.1\ns=-\nc=IN IP4 {address}\nt=0 0\n"
        f"m=audio [rtp] {audio} 101\na=rtpmap:101 telephone-event/8000\n"
        f"a=fmtp:101 0-15\n[crypto]a={direction}"
    )


_CONTACT = "Contact: <sip:peer@[contact]>"
_SDP_TYPE = "Content-Type: application/sdp"


def _request(method, sequence, *headers, body="", first=False):
    lines = [
        f"{method} {'sip:5550100@[remote_ip]:[remote_port]' if first else '[next_url]'} SIP/2.0",
        "Via: SIP/2.0/[via] [local_ip]:[local_port];branch=[branch]",
        "" if first else "[routes]",
        "From: <sip:[number]@127.0.0.1>;tag=caller",
        "To: <sip:5550100@127.0.0.1>" if first else "To:[$to]",
        "Call-ID: [call_id]",
        f"CSeq: {sequence} {method}",
        "Max-Forwards: 70",
        _CONTACT,
        *headers,
    ]
    return _send(lines, body, retransmit=method != "ACK")


def reply(status, *headers, body="", tag=False):
    to = "[last_To:];tag=staff" if tag else "[last_To:]"
    lines = [f"SIP/2.0 {status}", "[last_Via:]", "[last_From:]", to, "[last_Call-ID:]"]
    return _send([*lines, "[last_CSeq:]", _CONTACT, *headers], body)


def expect(method):
    return f'<recv request="{method}"/>'


def _response(status, inner="", routes=True):
    early = '<recv response="100" optional="true"/><recv response="180" optional="true"/>'
    return f'{early}<recv response="{status}" rrs="{str(routes).lower()}">{inner}</recv>'


def _invite(*headers):
    return _request("INVITE", 1, _SDP_TYPE, *headers, body=_sdp(), first=True)


def _keep(header, name):
    return f'<ereg regexp=".*" search_in="hdr" header="{header}:" assign_to="{name}"/>'


_IS_ANSWERED = _response(200, f"<action>{_keep('To', 'to')}</action>") + _request("ACK", 1)


def dials(*headers):
    return _invite(*headers) + _IS_ANSWERED


def dials_with_a_location():
    """As a carrier sends a mobile's call: the SDP is one part of several."""
    place = "Content-Type: application/pidf+xml\n\n<presence/>"
    body = f"--part\n{place}\n--part\n{_SDP_TYPE}\n\n{_sdp()}\n\n--part--"
    kind = "Content-Type: multipart/mixed;boundary=part"
    return _request("INVITE", 1, kind, body=body, first=True) + _IS_ANSWERED


def dials_requiring_prack():
    kept = f"<action>{_keep('To', 'to')}{_keep('RSeq', 'rseq')}</action>"
    ringing = f'<recv response="100" optional="true"/><recv response="180" rrs="true">{kept}</recv>'
    acknowledged = _request("PRACK", 2, "RAck:[$rseq] 1 INVITE") + '<recv response="200"/>' * 2
    return _invite("Require: 100rel") + ringing + acknowledged + _request("ACK", 1)


def is_refused(*headers, status=486):
    return _invite(*headers) + _response(status)


def asks_us_to_dial(target):
    return _request("REFER", 5, f"Refer-To: <{target}>")


def reinvites(sequence, direction, *headers, **sdp):
    body = _sdp(direction, sequence, **sdp)
    invite = _request("INVITE", sequence, _SDP_TYPE, *headers, body=body)
    return invite + _response(200) + _request("ACK", sequence)


def reinvites_with_no_offer(sequence, direction, **sdp):
    answer = _request("ACK", sequence, _SDP_TYPE, body=_sdp(direction, sequence, **sdp))
    return _request("INVITE", sequence) + _response(200) + answer


def offers_in_vain(sequence, method="INVITE", body=None, **sdp):
    body = body or _sdp(version=sequence, **sdp)
    refused = _request(method, sequence, _SDP_TYPE, body=body) + _response(488, routes=False)
    if method != "INVITE":
        return refused
    # The ACK of a refusal is part of the INVITE's own transaction.
    return refused + re.sub("Via: .*", "[last_Via:]", _request("ACK", sequence))


def sends_info(sequence, kind="", body=""):
    headers = [f"Content-Type: {kind}"] if kind else []
    return _request("INFO", sequence, *headers, body=body) + '<recv response="200"/>'


def notifies(status):
    headers = ("Event: refer", "Subscription-State: terminated", "Content-Type: message/sipfrag")
    return _request("NOTIFY", 10, *headers, body=f"SIP/2.0 {status}") + '<recv response="200"/>'


def challenges():
    header = 'WWW-Authenticate: Digest realm="pbx", nonce="5550100", algorithm=MD5'
    return expect("REGISTER") + reply("401 Unauthorized", header, tag=True)


def grants_registration(seconds):
    granted = ["SIP/2.0 200 OK", "[last_Via:]", "[last_From:]", "[last_To:];tag=pbx"]
    granted += ["[last_Call-ID:]", "[last_CSeq:]", "[last_Contact:]", f"Expires: {seconds}"]
    return expect("REGISTER") + _send(granted)


CUE = expect("INFO")  # waits for Sipp.cue()
ACCEPTS_REFER = expect("REFER") + reply("202 Accepted")
REFUSES_REFER = expect("REFER") + reply("603 Decline")
HANGS_UP = _request("BYE", 20) + '<recv response="200"/>'
IS_HUNG_UP_ON = expect("BYE") + reply("200 OK")
TRANSFERS = ACCEPTS_REFER + notifies("200 OK") + IS_HUNG_UP_ON

_RINGS = expect("INVITE") + reply("180 Ringing", tag=True)


def picks_up(*headers):
    return _RINGS + reply("200 OK", _SDP_TYPE, *headers, body=_sdp(), tag=True) + expect("ACK")


ANSWERS = picks_up() + IS_HUNG_UP_ON
_CANCEL = expect("CANCEL") + reply("200 OK", tag=True)
IS_BUSY = expect("INVITE") + reply("486 Busy Here", tag=True) + expect("ACK")
_CANCELLED = reply("487 Terminated", tag=True).replace(
    "[last_CSeq:]", "CSeq: [last_cseq_number] INVITE"
)
RINGS_OUT = _RINGS + _CANCEL + _CANCELLED
_PROGRESS = reply("183 Session Progress", _SDP_TYPE, body=_sdp(), tag=True)
PLAYS_EARLY_MEDIA = expect("INVITE") + _PROGRESS + _CANCEL + _CANCELLED


class Sipp:
    """`tls` is a certificate. SIPp then speaks TCP, and a tunnel each way adds the TLS."""

    def __init__(
        self,
        folder,
        steps,
        *,
        port=None,
        to=None,
        media=None,
        number="",
        calls=1,
        via="udp",
        tls=None,
        host="127.0.0.1",
    ):
        needs("sipp")
        self.media = media
        self.number = number
        self._via = via
        self._cues = 0
        public = port or free_port()
        self.port = public
        self._port = public
        self._tunnels = []
        if via == "tls":
            self._port = free_port()
            self._tunnels = [Tunnel(public, self._port, tls, serves_tls=True)]
            if to:
                inner = free_port()
                self._tunnels.append(Tunnel(inner, int(to.split(":")[1]), tls))
                to = f"127.0.0.1:{inner}"
        scenario = folder / f"sipp-{self._port}-{time.monotonic_ns()}.xml"
        self._messages = scenario.with_suffix(".log")
        self._output = scenario.with_suffix(".out")
        contact = f"127.0.0.1:{public}"
        if via != "udp":
            contact += f";transport={via}"
        facts = {"number": number, "via": via.upper(), "contact": contact}
        text = "".join(steps)
        for name, value in (facts | (media.description if media else {})).items():
            text = text.replace(f"[{name}]", str(value))
        scenario.write_text(f'<?xml version="1.0"?>\n<scenario name="test">{text}</scenario>')
        command = ["sipp", "-sf", scenario, "-i", host, "-p", self._port, "-m", calls]
        command += ["-ci", "127.0.0.1", "-mi", "127.0.0.1", "-bind_local", "-nostdin"]
        command += ["-t", "u1" if via == "udp" else "t1", "-max_socket", 100, "-r", 200]
        command += ["-default_behaviors", "none", "-trace_msg", "-message_file", self._messages]
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(
                list(map(str, command + ([to] if to else []))), stdout=output, stderr=output
            )

    def wait_until_listening(self):
        sockets = Path("/proc/net/udp" if self._via == "udp" else "/proc/net/tcp")
        until(lambda: f":{self._port:04X} 00000000:0000" in sockets.read_text(), "SIPp to listen")

    def received(self, start):
        """The messages that it has been sent whose first line starts so."""
        text = self._messages.read_text() if self._messages.exists() else ""
        return re.findall(rf"message received \[\d+\] bytes ?:\s+({start}.*?\n\n)", text, re.S)

    def wait_for(self, start):
        return until(lambda: self.received(start), f"{start} at SIPp")[0]

    def offered(self, pattern):
        """From the daemon's SDP."""

        def found():
            text = self._messages.read_text() if self._messages.exists() else ""
            theirs = re.findall(r"(?s)message received.*?(?=\n-{20}|\Z)", text)
            return re.search(pattern, "".join(theirs))

        return until(found, f"{pattern} at SIPp")[1]

    def cue(self):
        call_id = re.search(r"Call-ID: *(\S+)", self._messages.read_text())[1]
        self._cues += 1
        headers = f"To: <sip:cue>\r\nCall-ID: {call_id}\r\nCSeq: {100 + self._cues} INFO"
        message = f"INFO sip:cue SIP/2.0\r\n{headers}\r\n\r\n"
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.sendto(message.encode(), ("127.0.0.1", self._port))

    def finish(self):
        """Fails unless the scenario runs to its end."""
        until(lambda: self._process.poll() is not None, "SIPp to finish")
        assert self._process.returncode == 0, self._output.read_text()[-2000:]

    def close(self):
        # Killed before its last message, it would leave the next test a call that is still up, or
        # a BYE that is sent again and again, which the next SIPp on this port takes for its call.
        owes_a_message = self._cues or self.received("(?:REFER|INVITE)")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2 if owes_a_message else 0)
        self._process.kill()
        self._process.wait()
        for part in filter(None, (self.media, *self._tunnels)):
            part.close()

    def end_its_call(self):
        """Once closed. A call that a test left up would take a place from the next."""
        text = self._messages.read_text() if self._messages.exists() else ""
        answer = re.search(r"UDP message (sent|received).*\s+SIP/2.0 200 .*((?:\n.+)+)", text)
        if not answer or "INVITE\n" not in answer[2] or re.search("(?m)^BYE ", text):
            return
        headers = dict(re.findall(r"(?m)^([\w-]+): *(.*)", answer[2]))
        ours, theirs = ("To", "From") if answer[1] == "sent" else ("From", "To")
        port = int(self.offered(r"Contact: .*127\.0\.0\.1:(\d+)"))
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.bind(("127.0.0.1", 0))
            lines = [
                f"BYE sip:clinicline@127.0.0.1:{port} SIP/2.0",
                f"Via: SIP/2.0/UDP 127.0.0.1:{sender.getsockname()[1]};branch=z9hG4bK{uuid4()}",
                f"From: {headers[ours]}",
                f"To: {headers[theirs]}",
                f"Call-ID: {headers['Call-ID']}",
                "CSeq: 99 BYE",
                "Content-Length: 0\r\n\r\n",
            ]
            sender.sendto("\r\n".join(lines).encode(), ("127.0.0.1", port))
