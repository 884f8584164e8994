"""The numbered copies of the config folder that the release gate has promoted."""
