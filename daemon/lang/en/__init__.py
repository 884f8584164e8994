"""Parsers for spoken English: dates, times, names, numbers and doses."""
