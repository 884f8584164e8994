"""Answers a SIP digest challenge (RFC 3261, section 22, and RFC 8760)."""

import hashlib
import re
import secrets

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.sip.message import SipMessage

_HEADERS = {
    401: ("www-authenticate", "Authorization"),
    407: ("proxy-authenticate", "Proxy-Authorization"),
}
_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


def authorization(response: SipMessage, method: str, uri: str, sip: SipSettings) -> str:
    """A header line. Empty if the response has no challenge that can be met."""
    asked, answered = _HEADERS.get(response.status, ("", ""))
    if not asked or not sip.password.get_secret_value():
        return ""
    for text in (value for name, value in response.headers if name == asked):
        pairs = re.findall(r'(\w+) *= *(?:"([^"]*)"|([^\s,]+))', text)
        challenge = {name.lower(): quoted or bare for name, quoted, bare in pairs}
        if challenge.setdefault("algorithm", "MD5").upper() in _HASHES:
            return f"{answered}: Digest {_credentials(challenge, method, uri, sip)}"
    return ""


def _credentials(challenge: dict[str, str], method: str, uri: str, sip: SipSettings) -> str:
    def hashed(*parts: str) -> str:
        name = _HASHES[challenge["algorithm"].upper()]
        return hashlib.new(name, ":".join(parts).encode()).hexdigest()

    user = sip.auth_id or sip.user
    realm = challenge.get("realm", "")
    nonce = challenge.get("nonce", "")
    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": uri}
    bare = {"algorithm": challenge["algorithm"]}
    nonces = [nonce]
    if "auth" in re.split(r"[ ,]+", challenge.get("qop", "")):
        quoted["cnonce"] = secrets.token_hex(8)
        bare |= {"nc": "00000001", "qop": "auth"}
        nonces += [bare["nc"], quoted["cnonce"], bare["qop"]]
    if "opaque" in challenge:
        quoted["opaque"] = challenge["opaque"]
    secret = hashed(user, realm, sip.password.get_secret_value())
    quoted["response"] = hashed(secret, *nonces, hashed(method, uri))
    fields = [f'{name}="{value}"' for name, value in quoted.items()]
    return ", ".join(fields + [f"{name}={value}" for name, value in bare.items()])
