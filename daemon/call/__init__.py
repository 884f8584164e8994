"""One call with a patient: its session, turn-taking, playout, log and recording."""
