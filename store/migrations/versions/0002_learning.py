"""The learning loop's tables."""

import sqlalchemy as sa
from alembic import op

revision = "learning"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("user_id", sa.BigInteger),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("text", sa.LargeBinary, nullable=False),
        sa.Column("label", sa.JSON),
    )
    op.create_table(
        "synonyms",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("word", sa.LargeBinary, nullable=False),
        sa.Column("term", sa.JSON, nullable=False),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("chat_id", sa.BigInteger),
        sa.Column("language", sa.Text),
        sa.Column("version", sa.Text),
        sa.Column("cancelled", sa.Boolean, nullable=False),
        sa.Column("finished", sa.Boolean, nullable=False),
    )
