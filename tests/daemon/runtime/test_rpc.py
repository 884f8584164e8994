import time

import pytest

from clinicline.daemon.runtime.futures import has_failed, has_result
from clinicline.daemon.runtime.rpc import (
    RpcCancel,
    RpcClient,
    RpcFailure,
    RpcPart,
    RpcRequest,
    RpcResult,
)


class NoReply(Exception):
    pass


class Server:
    def __init__(self):
        self.is_up = True
        self.received = []

    def send(self, message):
        if self.is_up:
            self.received.append(message)
        return self.is_up


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def client(server):
    return RpcClient(server.send, NoReply, max_pending=2)


def test_each_reply_reaches_its_own_request_and_is_timed(client, server):
    seconds = []
    first = client.request("a", 5, on_reply=seconds.append)
    second = client.request("b", 5, on_reply=seconds.append)
    client.receive(RpcResult(1, "B"))
    assert not first.done()
    assert second.result(0) == "B"
    error = ValueError()
    client.receive(RpcFailure(0, error))
    assert first.exception(0) is error
    assert len(seconds) == 2
    assert server.received == [RpcRequest(0, "a"), RpcRequest(1, "b")]


def test_cancelling_tells_the_server_and_whatever_it_still_sends_is_ignored(client, server):
    parts = []
    future = client.request("a", 5, on_part=parts.append)
    client.receive(RpcPart(0, "One."))
    future.cancel()
    client.receive(RpcPart(0, "Two."))
    client.receive(RpcResult(0, "A"))
    assert parts == ["One."]
    assert server.received[-1] == RpcCancel(0)
    assert not has_result(future)
    assert not has_failed(future)


def test_a_request_fails_at_its_own_timeout_and_is_cancelled(client, server):
    short = client.request("a", 100)
    long = client.request("b", 1000)
    client.fail_overdue(time.monotonic() + 101)
    client.receive(RpcResult(0, "too late"))
    assert isinstance(short.exception(0), NoReply)
    assert not long.done()
    assert server.received[2:] == [RpcCancel(0)]


def test_past_the_bound_only_an_essential_request_is_sent(client):
    waiting = [client.request("a", 5), client.request("b", 5)]
    assert isinstance(client.request("c", 5).exception(0), NoReply)
    assert not client.request("d", 5, is_essential=True).done()
    for future in waiting:
        future.cancel()
    assert not client.request("e", 5).done()


def test_when_the_server_dies_pending_and_new_requests_fail(client, server):
    pending = client.request("a", 5)
    server.is_up = False
    client.fail_all()
    assert has_failed(pending)
    assert has_failed(client.request("b", 5))
