"""An alert gains the rest of the caller's turn, as a new revision."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("alerts", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
