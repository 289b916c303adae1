"""A run's SQLite store. Only the parent process opens it."""

import json
import math
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fusekit.errors import InputError
from fusekit.results.local_paths import without_folders
from fusekit.results.records import FusionRecord, Outcome, Score

FORMAT_VERSION = 1
_BUSY_SECONDS = 60

Kind = Literal["scenes", "methods", "metrics"]

_KINDS = "".join(
    f"CREATE TABLE {kind} (name TEXT PRIMARY KEY, key TEXT, position INTEGER, about TEXT);"
    for kind in ("scenes", "methods", "metrics")
)
_FOLLOWS = "ON DELETE CASCADE ON UPDATE CASCADE"
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
{_KINDS}
CREATE TABLE fusions (
    scene TEXT REFERENCES scenes {_FOLLOWS},
    method TEXT REFERENCES methods {_FOLLOWS},
    seconds REAL, checksum TEXT, error TEXT, origin TEXT,
    PRIMARY KEY (scene, method)
);
CREATE TABLE scores (
    scene TEXT, method TEXT,
    metric TEXT REFERENCES metrics {_FOLLOWS},
    status TEXT, value REAL, error TEXT,
    PRIMARY KEY (scene, method, metric),
    FOREIGN KEY (scene, method) REFERENCES fusions {_FOLLOWS}
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Entry(NamedTuple):
    """A scene, method or metric. Its results hold for as long as its key stays the same."""

    key: str
    about: dict[str, Any]


class Store:
    """Facts about a run, its scenes, methods and metrics, and the results of their jobs."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @property
    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._db.execute("SELECT * FROM facts")}

    def note(self, **facts: object) -> None:
        rows = [(name, json.dumps(value)) for name, value in facts.items()]
        with self._db:
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def entries(self, kind: Kind, *, unlisted_too: bool = False) -> dict[str, Entry]:
        listed = "" if unlisted_too else "WHERE position NOT NULL"
        query = f"SELECT name, key, about FROM {kind} {listed} ORDER BY position"
        return {name: Entry(key, json.loads(about)) for name, key, about in self._db.execute(query)}

    def declare(self, kind: Kind, entries: Mapping[str, Entry]) -> None:
        """Make these the run's entries, in this order, and drop the results of those that changed.

        Any others keep their results for a later run, but are no longer listed.
        """
        with self._db:
            self._db.execute(f"UPDATE {kind} SET position = NULL")
            for position, (name, (key, about)) in enumerate(entries.items()):
                self._db.execute(f"DELETE FROM {kind} WHERE name = ? AND key != ?", (name, key))
                self._db.execute(
                    f"INSERT INTO {kind} VALUES (?, ?, ?, ?) ON CONFLICT (name) "
                    "DO UPDATE SET position = excluded.position, about = excluded.about",
                    (name, key, position, json.dumps(without_folders(about), default=str)),
                )

    def rename_method(self, old: str, new: str) -> None:
        """Move a method's results to another label, in place of any that it had."""
        with self._db:
            self._db.execute("DELETE FROM methods WHERE name = ?", (new,))
            self._db.execute("UPDATE methods SET name = ? WHERE name = ?", (new, old))

    def drop_fusion(self, scene: str, method: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM fusions WHERE scene = ? AND method = ?", (scene, method))

    def drop_fusions_of(self, method: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM fusions WHERE method = ?", (method,))

    def drop_scores(self, by: Literal["scene", "metric"], name: str) -> None:
        with self._db:
            self._db.execute(f"DELETE FROM scores WHERE {by} = ?", (name,))

    def drop_failures_of(self, method: str) -> None:
        """Forget what failed, so that it is tried again, and the method too if it never worked."""
        with self._db:
            for statement in (
                "DELETE FROM scores WHERE method = ? AND status = 'failed'",
                "DELETE FROM fusions WHERE method = ? AND error != ''",
                "DELETE FROM methods WHERE name = ? AND name NOT IN (SELECT method FROM fusions)",
            ):
                self._db.execute(statement, (method,))

    def record(self, scene: str, method: str, outcome: Outcome) -> None:
        scores = [(scene, method, metric, *score) for metric, score in outcome.scores.items()]
        with self._db:
            if outcome.fusion:
                row = (scene, method, *outcome.fusion)
                self._db.execute("INSERT INTO fusions VALUES (?, ?, ?, ?, ?, ?)", row)
            if outcome.cost:
                about = json.dumps(self.entries("methods")[method].about | outcome.cost._asdict())
                self._db.execute("UPDATE methods SET about = ? WHERE name = ?", (about, method))
            self._db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?)", scores)

    def count_images(self) -> int:
        """Count the finished fusions of the listed scenes."""
        query = "SELECT count(*) FROM fusions JOIN scenes ON scene = name"
        return self._db.execute(f"{query} WHERE position NOT NULL AND error = ''").fetchone()[0]

    def fusions(self, scene: str) -> dict[str, FusionRecord]:
        """Return a scene's fusions by method."""
        query = "SELECT method, seconds, checksum, error, origin FROM fusions WHERE scene = ?"
        return {
            method: FusionRecord(_number(seconds), *rest)
            for method, seconds, *rest in self._db.execute(query, (scene,))
        }

    def scores(self, scene: str) -> dict[tuple[str, str], Score]:
        """Return a scene's scores by method and metric."""
        query = "SELECT method, metric, status, value, error FROM scores WHERE scene = ?"
        return {
            (method, metric): Score(status, _number(value), error)
            for method, metric, status, value, error in self._db.execute(query, (scene,))
        }


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    """Open or create a store. With no path it lives in memory."""
    with _connected(path) as connection:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;")
        connection.execute("PRAGMA secure_delete = ON")  # Leave no trace of a replaced path.
        if _version(connection, path) == 0:
            connection.executescript(_SCHEMA)
        yield Store(connection)


@contextmanager
def read_store(path: Path) -> Iterator[Store]:
    """Open a copy of a store, so that a run that is writing to it goes on undisturbed."""
    with _connected(path) as connection, closing(sqlite3.connect(":memory:")) as copy:
        connection.backup(copy)
        if _version(copy, path) == 0:
            copy.executescript(_SCHEMA)
        yield Store(copy)


@contextmanager
def _connected(path: Path | None) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=_BUSY_SECONDS)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the store {path}: {error}.") from error


def _version(connection: sqlite3.Connection, path: Path | None) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later fusekit. Upgrade to open it.")
    return version


def _number(value: float | None) -> float:
    return math.nan if value is None else value  # SQLite keeps NaN as NULL.
