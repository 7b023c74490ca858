"""Brings a store of any earlier format to the present one."""

import sqlite3

from sigt_core.store import format_1
from sigt_core.store.database import FORMAT_VERSION, create_tables


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Inside the caller's transaction. Version 0 is a blank database."""
    if version == 0:
        create_tables(database)
    elif version == 1:
        format_1.migrate(database)
    elif version == 2:
        database.execute("ALTER TABLE experiments ADD COLUMN gate TEXT")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
