"""The store's schema history, run by Alembic."""
