"""Opening the ledger's database, SQLite or Postgres, and bringing its schema up to date."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, inspect, make_url, text

from protocols.errors import BadInput, Unavailable

_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x4A555259
_BUSY_SECONDS = 30
_MIGRATION_SECONDS = 600

# It warns of every race between two writers, which the ledger settles by design.
logging.getLogger("psycopg").setLevel(logging.ERROR)


def open_engine(url: str) -> Engine:
    address = _parse(url)
    if address.get_backend_name() == "sqlite":
        engine = create_engine(address, connect_args={"timeout": _BUSY_SECONDS})
        event.listen(engine, "connect", _make_durable)
    else:
        engine = create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            hide_parameters=True,
            # A pooler in transaction mode, such as PgBouncer, loses prepared statements.
            connect_args={"connect_timeout": 5, "prepare_threshold": None},
        )
        event.listen(engine, "do_connect", _connect_to_postgres)
    with reachable(engine):
        _migrate(engine)
    return engine


@contextmanager
def reachable(engine: Engine) -> Iterator[None]:
    """Report a database that is down, full or damaged by its name, without its password."""
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
        raise
    except exc.DBAPIError as error:
        where = engine.url.set(query={}).render_as_string(hide_password=True)
        cause = str(error.orig).strip().partition("\n")[0]
        raise Unavailable(f"The ledger at {where} cannot be used: {cause}") from error


def _parse(url: str) -> URL:
    try:
        address = make_url(url.replace("postgres://", "postgresql://", 1))
    except (exc.ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("sqlite", "postgresql"):
        raise BadInput("MESH_DATABASE_URL must be a postgresql:// or sqlite:/// address")
    return address


def _connect_to_postgres(_dialect: Any, _record: Any, args: Any, options: Any) -> Any:
    from meetings.postgres import TimedConnection  # SQLite's users never load the driver.

    return TimedConnection.connect(*args, **options)


def _make_durable(connection: sqlite3.Connection, _record: Any) -> None:
    # Switching to WAL ignores the busy timeout, so two first runs at once must take turns.
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > give_up:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")


def _migrate(engine: Engine) -> None:
    known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
    with engine.connect() as connection:
        current = None
        if inspect(connection).has_table("alembic_version"):
            current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise BadInput(f"The ledger (schema {current}) is from a newer Jury Mesh; upgrade this one")

    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            # This connection alone may wait long, for another process or for a large table.
            driver: Any = connection.connection.dbapi_connection
            driver.patience = _MIGRATION_SECONDS
            connection.detach()
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        settings.attributes["connection"] = connection
        command.upgrade(settings, "head")
