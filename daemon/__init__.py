"""The service that answers the phone. docs/architecture.md explains each package."""
