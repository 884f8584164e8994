"""The practice's patients, schedule and information pages, behind one interface."""
