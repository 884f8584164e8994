"""The tasks that the assistant can do, such as booking a visit."""
