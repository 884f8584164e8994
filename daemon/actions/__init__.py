"""Work that must happen despite crashes and outages."""
