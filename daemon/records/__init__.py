"""The call, alert and hand-off records that the line process writes for the office process."""
