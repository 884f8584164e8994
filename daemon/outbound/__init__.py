"""Calls that the assistant places to other offices, and the scheduler of all calls that it places.

In the office process, `orders` checks and queues a task, `scheduler` claims and retries it by the
rules in `campaign`, and `results` words what staff are told.

In the line process, `dialler` takes tasks through `poller` and starts a `session` for each. The
far end's audio goes through `call_progress` (tones, music or speech), `machine_detection` (a
recording or a person) and `endpointing`. `state_machine` then passes what was said to
`ivr_navigator` or to `interview`.
"""
