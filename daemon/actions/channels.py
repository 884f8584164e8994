"""Texts and emails: SMTP, and a Twilio-compatible SMS service."""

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


def send_sms(by: SmsSettings, key: str, number: str, text: str) -> Sent:
    return post(
        f"{str(by.base_url).rstrip('/')}/2010-04-01/Accounts/{by.account}/Messages.json",
        data={"To": _e164(number), "From": _e164(by.sender), "Body": text},
        auth=(by.account, by.token.get_secret_value()),
        headers={"Idempotency-Key": key},
    )


def _connected(by: EmailSettings) -> smtplib.SMTP:
    (host, port), context = split_address(by.server), ssl.create_default_context()
    name = by.sender.partition("@")[2]
    if by.security == "tls":
        return smtplib.SMTP_SSL(host, port, name, timeout=TIMEOUT_S, context=context)
    return smtplib.SMTP(host, port, name, timeout=TIMEOUT_S)


def send_email(by: EmailSettings, key: str, address: str, subject: str, text: str) -> Sent:
    message = EmailMessage()
    message["From"] = by.sender
    message["To"] = address
    message["Date"] = formatdate()
    message["Subject"] = " ".join(subject.split())
    message["Message-ID"] = f"<{key}@{by.sender.partition('@')[2]}>"
    message.set_content(text)
    sent = Sent.LATER
    try:
        with _connected(by) as server:
            if by.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if by.user:
                server.login(by.user, by.password.get_secret_value())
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
