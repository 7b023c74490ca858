"""The format of `run.sqlite`."""

import math
import sqlite3
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from sigt_core.kernels.arrays import Array
from sigt_core.support.errors import DataError
from sigt_core.support.limits import check_values

FILE_NAME = "run.sqlite"
FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"SIGT", "big")

TABLES = (
    # `key` is a hash of the plan, and `turn` rises with each command, so the highest is the latest.
    # `gate` is the verdict, once there is one.
    """CREATE TABLE experiments (
        number INTEGER PRIMARY KEY, key TEXT NOT NULL, plan TEXT NOT NULL,
        is_finished INTEGER NOT NULL, turn INTEGER NOT NULL, started TEXT, gate TEXT
    )""",
    """CREATE TABLE images (
        experiment INTEGER, label TEXT, first INTEGER, key TEXT NOT NULL, facts TEXT NOT NULL,
        PRIMARY KEY (experiment, label, first)
    )""",
    "CREATE TABLE pictures (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)",
    # `key` joins the image's, the method's and the seed: trials that share it are the same trials.
    """CREATE TABLE trials (
        experiment INTEGER, label TEXT, method TEXT, number INTEGER,
        key TEXT NOT NULL, json TEXT NOT NULL, map BLOB,
        PRIMARY KEY (experiment, label, method, number)
    )""",
    "CREATE INDEX same_trials ON trials (key, number)",
)

_Packed = dict[str, tuple[str, tuple[int, ...], bytes]]
# SQLite cannot store a value of 1 GB, so the report leaves out the pictures of such an image.
_LARGEST_BLOB = 900_000_000
# Long enough for a reader of a large store, or on a slow network, to release its lock.
_LOCK_TIMEOUT_SECONDS = 120


def connect(path: Path) -> sqlite3.Connection:
    """Transactions are explicit. A file that may not be written opens for reading."""
    database = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
    database.execute("PRAGMA trusted_schema = OFF")
    return database


def format_of(database: sqlite3.Connection, path: Path) -> int:
    """The format's version, or 0 for a blank database."""
    (owner,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if owner != APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise DataError(f"{path}: this database is not a SIGT run; choose another folder")
    if version > FORMAT_VERSION:
        raise DataError(f"{path}: it has format {version}, from a newer SIGT; upgrade to open it")
    return int(version) if owner == APPLICATION_ID else 0


def create_tables(database: sqlite3.Connection) -> None:
    for statement in TABLES:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def to_json(record: object) -> str:
    return msgspec.json.encode(record).decode()


def pack(arrays: Mapping[str, Array | None]) -> bytes | None:
    """MessagePack of each array's type, shape and Zstandard-compressed bytes."""
    from imagecodecs import zstd_encode

    blob = msgspec.msgpack.encode(
        {
            name: (array.dtype.str, array.shape, zstd_encode(array.tobytes(), 1))
            for name, array in arrays.items()
            if array is not None
        }
    )
    return blob if len(blob) <= _LARGEST_BLOB else None


def unpack(blob: bytes) -> dict[str, Array]:
    from imagecodecs import zstd_decode

    arrays = {}
    for name, (dtype, shape, packed) in msgspec.msgpack.decode(blob, type=_Packed).items():
        check_values(shape)
        size = math.prod(shape) * np.dtype(dtype).itemsize
        data = zstd_decode(packed, out=size) if size else b""
        arrays[name] = np.frombuffer(data, dtype).reshape(shape)
    return arrays
