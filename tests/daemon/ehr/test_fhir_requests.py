"""What the FHIR client puts on the wire, and how it names a failure. No FHIR server is needed."""

import json

import pytest

from clinicline.daemon.ehr.fhir_client import FhirServer
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.settings.ehr import EhrSettings
from tests.support.scripted_http import ScriptedServer, response
from tests.support.tunnel import certificate


def client_of(server, **settings):
    return FhirServer(EhrSettings(base_url=f"{server.url}/fhir", **settings)).client()


def page(next_url=None):
    links = [{"relation": "next", "url": next_url}] if next_url else []
    return response(200, {"resourceType": "Bundle", "link": links})


def test_search_terms_and_next_page_links_are_escaped_once():
    with ScriptedServer() as server:
        server.responses = [
            page(f"{server.url}/fhir?after=a|b%2Fc d"),
            page("Patient?page=3"),
            page(),
        ]
        list(client_of(server, token="t").search("Patient", ("name", "Zoë O'Neil&x|y")))
    assert [request.line for request in server.requests] == [
        "GET /fhir/Patient?name=Zo%C3%AB+O%27Neil%26x%7Cy&_count=200",
        "GET /fhir?after=a%7Cb%2Fc%20d",
        "GET /fhir/Patient?page=3",
    ]
    for request in server.requests:
        assert request.headers["Authorization"] == "Bearer t"
        assert request.headers["Accept"] == "application/fhir+json"


def test_the_token_follows_no_link_or_redirect_to_another_server():
    with ScriptedServer(page()) as elsewhere:
        link = f"{elsewhere.url}/fhir/Patient"
        answers = {
            "not under ehr.base_url": page(link),
            "answered 302": response(302, Location=link),
        }
        for why, answer in answers.items():
            with ScriptedServer(answer) as server, pytest.raises(PracticeError, match=why):
                list(client_of(server, token="t").search("Patient"))
    assert elsewhere.requests == []


def test_an_update_is_conditional_and_sends_back_whatever_was_read():
    slot = {"resourceType": "Slot", "id": "1", "meta": {"versionId": "7"}, "comment": "é \ud83d"}
    with ScriptedServer(response(200)) as server:
        client_of(server).update(slot, status="busy")
    (request,) = server.requests
    assert request.line == "PUT /fhir/Slot/1"
    assert request.headers["If-Match"] == 'W/"7"'
    assert request.headers["Content-Type"] == "application/fhir+json"
    assert "Authorization" not in request.headers
    assert json.loads(request.body) == slot | {"status": "busy"}


@pytest.mark.parametrize(
    ("answer", "is_in_doubt"), [(response(400), False), (response(501), True)], ids=["400", "501"]
)
def test_only_a_refusal_shows_that_nothing_was_written(answer, is_in_doubt):
    with ScriptedServer(answer) as server:
        client = client_of(server)
        with pytest.raises(PracticeError):
            client.create_once({"resourceType": "Task"}, "key")
    assert client.may_have_written is is_in_doubt


@pytest.mark.parametrize(
    ("answer", "name"),
    [(b"", "ConnectionError"), (b"HTTP/1.1 200 OK\r\n\r\n<html>", "JSONDecodeError")],
)
def test_a_failure_is_named_without_the_search_terms(answer, name):
    with ScriptedServer(answer) as server, pytest.raises(PracticeError) as raised:
        list(client_of(server).search("Patient", ("name", "Sparrow")))
    assert raised.value.detail == f"it did not answer as FHIR ({name})"


def test_the_clinics_own_authority_serves_for_the_token_and_the_data(tmp_path):
    pem = certificate(tmp_path / "clinic.pem")
    with ScriptedServer(response(200, {"access_token": "t"}), page(), pem=pem) as server:
        login = {"client_id": "line", "client_secret": "s", "token_url": f"{server.url}/token"}
        with pytest.raises(PracticeError, match=r"\(SSLError\)"):
            client_of(server, **login).get("metadata")
        client_of(server, tls_ca=pem, **login).get("metadata")
    assert [request.line for request in server.requests] == ["POST /token", "GET /fhir/metadata"]
