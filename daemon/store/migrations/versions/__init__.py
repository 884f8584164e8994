"""One module for each schema change. A released one is never edited."""
