"""One call: hearing, playback and transfer."""
