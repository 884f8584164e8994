import pytest

from clinicline.tools.sim import ports


def claim_the_block_of(port, monkeypatch):
    monkeypatch.setattr(ports, "_FIRSTS", [port - port % ports._BLOCK])
    with ports.rtp_ports():
        pass


def test_nobody_else_can_claim_a_port_that_is_promised_and_not_yet_bound(monkeypatch):
    promised = ports.free_port()
    with pytest.raises(OSError, match="No port"):
        claim_the_block_of(promised, monkeypatch)


@pytest.mark.parametrize("end", [0, 1])
def test_nobody_else_can_claim_a_daemons_rtp_ports(monkeypatch, end):
    with ports.rtp_ports() as own, pytest.raises(OSError, match="No port"):
        claim_the_block_of(int(own.split("-")[end]), monkeypatch)
