"""Speech recognition, synthesis and voice detection, and the fetching of their weights."""
