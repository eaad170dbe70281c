"""The script that Alembic runs to apply migrations."""

from alembic import context

if __name__ == "env_py":  # the name that Alembic loads it under
    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
