"""A mail server on loopback, and the settings that send SMS to a test's own web server."""

import contextlib
import email
import email.policy

from aiosmtpd.controller import Controller

from clinicline.tools.sim.ports import free_port


class _Mailbox:
    def __init__(self):
        self.messages = []
        self.reply = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return self.reply


@contextlib.contextmanager
def mail_server():
    mailbox = _Mailbox()
    port = free_port()
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    mailbox.settings = {
        "server": f"127.0.0.1:{port}",
        "security": "none",
        "sender": "desk@example.com",
    }
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


def sms_settings(server):
    base_url = f"http://127.0.0.1:{server.server_port}"
    return {"base_url": base_url, "account": "AC1", "token": "secret", "sender": "+12025550100"}
