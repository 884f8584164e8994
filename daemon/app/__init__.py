"""The entry points of the line and office processes, and the links between them."""
