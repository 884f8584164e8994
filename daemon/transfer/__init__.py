"""What is done about a finding, and how a caller gets to a person."""
