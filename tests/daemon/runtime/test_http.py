"""The guards of the one HTTP client, against a server on loopback."""

import logging
import socket
import time

import httpx
import pytest

from clinicline.daemon.runtime import http
from clinicline.daemon.runtime.http import Sent
from tests.support.scripted_http import ScriptedServer, response
from tests.support.tunnel import certificate
from tests.support.webhook import receiving

UNENDING = {
    "headers": b"HTTP/1.1 200 OK\r\nX-Slow: ",
    "body of a stated length": b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n",
    "body of no stated length": b"HTTP/1.1 200 OK\r\n\r\n{}",
}


@pytest.fixture
def pem(tmp_path):
    return certificate(tmp_path / "clinic.pem")


@pytest.mark.parametrize(
    ("status", "sent"),
    [
        (204, Sent.ACCEPTED),
        (400, Sent.REFUSED),
        (429, Sent.LATER),
        (503, Sent.LATER),
        (500, Sent.UNKNOWN),
    ],
)
def test_a_status_says_what_became_of_a_post(status, sent):
    with ScriptedServer(response(status)) as server:
        assert http.post(server.url) is sent


def test_a_post_that_could_not_connect_may_be_retried():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        assert http.post(f"http://127.0.0.1:{unlistening.getsockname()[1]}") is Sent.LATER


def test_a_redirect_is_not_followed():
    with (
        ScriptedServer(response(200)) as elsewhere,
        ScriptedServer(response(307, Location=elsewhere.url)) as server,
    ):
        assert http.request("GET", server.url, 20).status_code == 307
        assert http.post(server.url) is Sent.REFUSED
    assert elsewhere.requests == []


def test_no_proxy_or_credentials_come_from_the_environment(monkeypatch, tmp_path):
    netrc = tmp_path / "netrc"
    netrc.write_text("default login someone password secret")
    monkeypatch.setenv("NETRC", str(netrc))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ScriptedServer(response(200)) as proxy, ScriptedServer(response(200)) as server:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        http.request("GET", server.url, 20)
    assert proxy.requests == []
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize("part", UNENDING)
def test_a_response_that_drips_ends_at_the_deadline(part):
    with (
        ScriptedServer(UNENDING[part], drips=True) as server,
        pytest.raises(httpx.TimeoutException),
    ):
        http.request("GET", server.url, 0.3)


def test_the_deadline_holds_over_tls(pem):
    with (
        ScriptedServer(UNENDING["headers"], drips=True, pem=pem) as server,
        pytest.raises(httpx.TimeoutException),
    ):
        http.request("GET", server.url, 1, pem)


def test_a_post_whose_headers_drip_is_in_doubt(monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT_S", 1)
    with ScriptedServer(UNENDING["headers"], drips=True) as server:
        assert http.post(server.url) is Sent.UNKNOWN


def test_a_slow_name_lookup_does_not_use_up_a_posts_time(monkeypatch):
    look_up = socket.getaddrinfo

    def slowly(*arguments, **options):
        time.sleep(1.7)
        return look_up(*arguments, **options)

    monkeypatch.setattr(http, "TIMEOUT_S", 0.5)
    with receiving(200) as webhook:
        monkeypatch.setattr(socket, "getaddrinfo", slowly)
        assert http.post(webhook.url, json={}) is Sent.ACCEPTED


def test_a_post_does_not_wait_for_the_body():
    with ScriptedServer(UNENDING["body of a stated length"], drips=True) as server:
        assert http.post(server.url) is Sent.ACCEPTED


def test_a_private_authority_is_trusted_only_when_it_is_named(pem, tmp_path):
    with ScriptedServer(response(200), pem=pem) as server:
        assert http.request("GET", server.url, 20, pem).status_code == 200
        for ca in (None, certificate(tmp_path / "another.pem")):
            with pytest.raises(httpx.ConnectError) as raised:
                http.request("GET", server.url, 20, ca)
            assert http.failure_name(raised.value) == "SSLError"
    assert len(server.requests) == 1


def test_a_url_is_not_logged(caplog):
    caplog.set_level(logging.INFO)
    with ScriptedServer(response(200)) as server:
        http.request("GET", f"{server.url}/Patient?name=Sparrow", 20)
    assert "Sparrow" not in caplog.text
