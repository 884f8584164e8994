"""The default SIP engine, on baresip."""
