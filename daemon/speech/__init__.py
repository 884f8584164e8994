"""Voice detection, streaming speech recognition and synthesis, and their worker processes."""
