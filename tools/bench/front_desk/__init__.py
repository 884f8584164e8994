"""Whole calls to a fictional clinic. tools/bench/cases/front_desk/README.md has the format."""
