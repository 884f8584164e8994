"""The schema and loader of each content file, such as flows.toml."""
