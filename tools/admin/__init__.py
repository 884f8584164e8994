"""The work behind the administrative commands: install, back up, import and inspect."""
