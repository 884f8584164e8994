"""The SIP engine for carrier trunks and NAT, on PJSIP."""
