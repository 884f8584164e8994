"""Language code: phrase templates, and one package for each spoken language."""
