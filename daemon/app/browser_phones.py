"""WebRTC calls from the console: to try the assistant, or to take over a live call."""

import asyncio
import importlib
import time
from typing import TYPE_CHECKING

from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import split_address

if TYPE_CHECKING:
    from clinicline.daemon.telephony.webrtc.leg import WebRtcLeg


class BrowserPhones:
    def __init__(self, switchboard: Switchboard, settings: Settings) -> None:
        self._switchboard = switchboard
        self._settings = settings
        self._tasks = Tasks()
        self._legs: set[WebRtcLeg] = set()

    def _obstacle(self, call_id: str) -> str:
        if not self._switchboard.context.audio:
            return "The line is still starting."
        if not call_id:
            return ""
        session = self._switchboard.find(call_id)
        return session.cannot_be_taken_over if session else "That call is not on the line."

    async def offer(self, sdp: str, user: str, call_id: str) -> dict[str, str]:
        """Returns the SDP answer to a browser's offer, or the reason that there is none."""
        # Each call may have a nurse on it, and one who is still connecting.
        if len(self._legs) >= 3 * self._settings.calls.capacity:
            return {"error": "Too many browsers are connected."}
        if obstacle := self._obstacle(call_id):
            return {"error": obstacle}
        # WebRTC is imported on first use to save memory, and on a thread so that no call stalls.
        name = "clinicline.daemon.telephony.webrtc.leg"
        webrtc = await asyncio.to_thread(importlib.import_module, name)
        webrtc.bind_only_to(split_address(self._settings.sip.listen)[0])
        leg = webrtc.WebRtcLeg()
        try:
            answer = await leg.accept(sdp)
        except ValueError as error:
            return {"error": str(error)}
        self._legs.add(leg)
        task = self._tasks.start(leg.run(lambda: self._connect(leg, user, call_id)))
        task.add_done_callback(lambda _: self._legs.discard(leg))
        return {"sdp": answer}

    def _connect(self, leg: "WebRtcLeg", user: str, call_id: str) -> None:
        now = time.monotonic()
        session = self._switchboard.find(call_id)
        if obstacle := self._obstacle(call_id):
            leg.tell(obstacle)
            leg.hang_up()
        elif session:
            leg.answer()
            session.take_over(leg, user, now)
        else:
            self._switchboard.on_call(leg, now)

    async def close(self) -> None:
        for leg in self._legs:
            leg.hang_up()
        await self._tasks.close(grace_s=1)
