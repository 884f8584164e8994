"""Links to a call's transcript and audio, which work for a while for whoever holds them."""

import hmac
import secrets
import time
from pathlib import Path

from clinicline.daemon.files import write_whole
from clinicline.daemon.settings import Settings

_KEY_FILE = "links.key"


class Links:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path: Path = settings.state.dir / _KEY_FILE

    def _signature(self, call_id: str, expires: int) -> str:
        if not self._path.exists():
            write_whole(self._path, secrets.token_bytes(32))
        return hmac.new(
            self._path.read_bytes(), f"{call_id} {expires}".encode(), "sha256"
        ).hexdigest()

    def of(self, call_id: str) -> dict[str, str | None]:
        http = self._settings.http
        expires = int(time.time()) + 86400 * http.link_days
        base = f"{str(http.public_url or f'http://{http.listen}').rstrip('/')}/calls/{call_id}"
        query = f"expires={expires}&signature={self._signature(call_id, expires)}"
        audio = f"{base}/audio.wav?{query}" if self._settings.calls.record else None
        return {"transcript": f"{base}/transcript?{query}", "audio": audio}

    def allow(self, call_id: str, expires: int, signature: str) -> bool:
        if expires < time.time() or not self._path.exists():
            return False
        return hmac.compare_digest(self._signature(call_id, expires).encode(), signature.encode())
