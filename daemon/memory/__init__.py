"""What is known of each patient between visits: their timeline, its trends, and search."""
