"""The service that answers the phone."""
