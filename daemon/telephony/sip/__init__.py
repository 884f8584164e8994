"""The parts of SIP that both engines share."""
