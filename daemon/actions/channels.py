"""Sends a text through a Twilio-compatible SMS service, or an email by SMTP."""

import re
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate

from clinicline.daemon.runtime.http import TIMEOUT_S, Sent, post
from clinicline.daemon.settings.notifications import EmailSettings, SmsSettings
from clinicline.daemon.settings.types import split_address


def _e164(number: str) -> str:
    digits = re.sub(r"\D", "", number)
    return f"+1{digits}" if len(digits) == 10 and not number.startswith("+") else f"+{digits}"


def send_sms(settings: SmsSettings, key: str, number: str, text: str) -> Sent:
    return post(
        f"{str(settings.base_url).rstrip('/')}/2010-04-01/Accounts/{settings.account}/Messages.json",
        data={"To": _e164(number), "From": _e164(settings.sender), "Body": text},
        auth=(settings.account, settings.token.get_secret_value()),
        headers={"Idempotency-Key": key},
    )


def _connected(settings: EmailSettings) -> smtplib.SMTP:
    host, port = split_address(settings.server)
    name = settings.sender.partition("@")[2]
    if settings.security == "tls":
        return smtplib.SMTP_SSL(
            host, port, name, timeout=TIMEOUT_S, context=ssl.create_default_context()
        )
    return smtplib.SMTP(host, port, name, timeout=TIMEOUT_S)


def send_email(settings: EmailSettings, key: str, address: str, subject: str, text: str) -> Sent:
    message = EmailMessage()
    message["From"] = settings.sender
    message["To"] = address
    message["Date"] = formatdate()
    message["Subject"] = " ".join(subject.split())
    message["Message-ID"] = f"<{key}@{settings.sender.partition('@')[2]}>"
    message.set_content(text)
    sent = Sent.LATER
    try:
        with _connected(settings) as server:
            if settings.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if settings.user:
                server.login(settings.user, settings.password.get_secret_value())
            sent = Sent.UNKNOWN
            server.send_message(message)
            sent = Sent.ACCEPTED
    except smtplib.SMTPRecipientsRefused as error:
        return Sent.LATER if error.recipients[address][0] < 500 else Sent.REFUSED
    except smtplib.SMTPResponseException as error:
        if sent is not Sent.ACCEPTED:
            return Sent.LATER if error.smtp_code < 500 else Sent.REFUSED
    except (OSError, UnicodeError):
        pass
    return sent
