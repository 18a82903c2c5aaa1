"""A campaign's folder: a SQLite database, and a folder of files for each finding.

Files are written before the rows that name them, so a crash leaves nothing half done.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from cattrs import BaseValidationError

from corpus.errors import InputError
from fuzz.findings.finding import Finding
from fuzz.host.files import remove_own, write_atomically, write_own
from fuzz.host.records import T, from_data, to_data
from fuzz.oracle.verdict import Outcome

VERSION = 1
DATABASE, PROGRAM, REPRO = "campaign.sqlite", "program.safetensors", "repro.py"

DATA_NAME, MODEL_NAME = "repro.data", "repro.onnx"  # what a repro reads, by its dialect
_OWN_NAMES = ("index.html", "errors.log", "findings", "failures")
OWNER = "campaign"  # of the files in a finding's folder

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS findings (
    id TEXT PRIMARY KEY, target TEXT, spec TEXT, key TEXT, signature TEXT, verdict TEXT,
    title TEXT, status TEXT, reason TEXT, hits INTEGER, first_seen REAL, reduced INTEGER,
    confirmed INTEGER, details TEXT
);
CREATE TABLE IF NOT EXISTS failures (id INTEGER PRIMARY KEY AUTOINCREMENT, spec TEXT, details TEXT);
CREATE TABLE IF NOT EXISTS cells (
    variant TEXT, version TEXT, op TEXT, dtype TEXT, passed INTEGER, failed INTEGER,
    lacking INTEGER, PRIMARY KEY (variant, version, op, dtype)
);
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_COLUMNS = [each.name for each in fields(Finding)]


@dataclass(frozen=True)
class Failure:
    """A failing program that waits to be reduced."""

    id: int
    spec: str
    outcome: Outcome
    finding: str | None = None  # the unreduced finding that it has started
    optional: bool = False  # it can only teach another trigger of a known bug
    incidental: bool = False  # it was met while another was being reduced
    aside: bool = False  # it ran none of the code that its campaign is aimed at
    language: str = ""


@dataclass(frozen=True)
class Cell:
    """How one op in one dtype has fared on a target, under the options that decide its support."""

    variant: str
    version: str
    op: str
    dtype: str
    passed: int = 0
    failed: int = 0
    lacking: int = 0


class Store:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder, self._was_opened = folder, False
        path = folder / DATABASE
        is_new = not (path.is_file() and path.stat().st_size)
        if is_new and not create:
            cause = f"{path} is empty" if path.is_file() else f"no campaign in {folder}"
            raise InputError(f"{cause}. Start one with `fuzz run`, or pass --out DIR")
        if taken := [name for name in _OWN_NAMES if is_new and (folder / name).exists()]:
            raise InputError(
                f"{folder} holds {taken[0]} but no campaign, and a new one would replace it. "
                "Choose another --out"
            )
        with self._errors():
            if is_new:
                folder.mkdir(parents=True, exist_ok=True)
            self.is_read_only = not all(os.access(p, os.W_OK) for p in (folder, path)[: 2 - is_new])
            # A reader of a write-ahead log must make files, unless it is told that nothing writes.
            is_still = not any(folder.glob(f"{DATABASE}-*"))
            mode = f"ro&immutable={int(is_still)}" if self.is_read_only else "rwc"
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}",
                timeout=30,
                isolation_level=None,
                uri=True,
            )
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                self._db.close()
                raise InputError(
                    f"{folder} was written by a newer opsift (store format {version}; this one "
                    f"reads up to {VERSION}). Upgrade opsift, or choose another --out"
                )
            if not version and self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{path} is not a campaign of opsift. Choose another --out")
            if create:
                # Earlier releases chose a write-ahead log, which network file systems corrupt.
                with suppress(sqlite3.OperationalError):  # another process has it open
                    self._db.execute("PRAGMA journal_mode = DELETE")
                self._db.executescript(_SCHEMA)
            self._db.execute("PRAGMA synchronous = NORMAL")
        self._was_opened = True

    def close(self) -> None:
        self._db.close()

    def _require_file(self) -> None:
        if self._was_opened and not (self.folder / DATABASE).is_file():
            raise InputError(f"{self.folder} was deleted while it was in use. Start a new campaign")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (json.JSONDecodeError, BaseValidationError) as error:
            raise InputError(
                f"the campaign in {self.folder} holds damaged JSON ({error}). Restore "
                f"{DATABASE} from a copy; the repros in findings/ do not depend on it"
            ) from error
        except (sqlite3.Error, OSError) as error:
            self._require_file()
            raise InputError(
                f"cannot use the campaign in {self.folder}: {error}. Check the disk and the "
                "folder; what was stored before is kept"
            ) from error

    def _json(self, text: str | None) -> Any:
        with self._errors():
            return json.loads(text or "")

    def _record(self, kind: type[T], names: Sequence[str], row: Sequence[Any]) -> T:
        """The last column is JSON: either a field, or an object that holds further fields."""
        data, last = dict(zip(names, row, strict=True)), self._json(row[-1])
        with self._errors():
            if not isinstance(last, dict):
                raise json.JSONDecodeError("no object", row[-1], 0)
            return from_data({**last, **data, "details": last}, kind)

    def _run(self, sql: str, *values: Any) -> list[Any]:
        with self._errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._require_file()
        if self.is_read_only:
            raise InputError(f"{self.folder} is read-only. Copy it, or choose another --out")
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._run("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.rollback()

    def changes_by_others(self) -> int:
        """A number that differs once another connection has written."""
        return int(self._run("PRAGMA data_version")[0][0])

    def _select(self, where: str = "1", *values: Any) -> list[Finding]:
        sql = f"SELECT {', '.join(_COLUMNS)} FROM findings WHERE {where} ORDER BY first_seen, id"
        return [self._record(Finding, _COLUMNS, row) for row in self._run(sql, *values)]

    def findings(self) -> list[Finding]:
        return self._select()

    def get(self, id: str) -> Finding | None:
        return next(iter(self._select("id = ?", id)), None)

    def find(self, prefix: str) -> Finding:
        """The one finding whose id starts so."""
        found = self._select("substr(id, 1, ?) = ?", len(prefix), prefix.lower())
        if len(found) != 1:
            problem = f"{len(found)} findings start with" if found else "no finding is called"
            raise InputError(f"in {self.folder}, {problem} {prefix!r}. `fuzz list` shows the ids")
        return found[0]

    def save(self, finding: Finding, files: Mapping[str, bytes | str] | None = None) -> None:
        for name, data in (files or {}).items():
            if Path(name).name == PROGRAM:  # nobody edits that
                write_atomically(self.file(finding, name), data)
            else:
                write_own(self.file(finding, name), data, OWNER)
        *values, details = map(_storable, to_data(finding).values())
        values.append(json.dumps(details))
        self._run(f"REPLACE INTO findings VALUES ({', '.join('?' * len(values))})", *values)

    def add_hits(self, id: str, count: int) -> None:
        self._run("UPDATE findings SET hits = hits + ? WHERE id = ?", count, id)

    def remove(self, finding: Finding) -> None:
        self._run("DELETE FROM findings WHERE id = ?", finding.id)
        with suppress(OSError):  # whatever else lies there is the user's
            self.file(finding, PROGRAM).unlink()
            for name in (REPRO, DATA_NAME, MODEL_NAME, "report.md"):
                remove_own(self.file(finding, name), OWNER)
            self.file(finding, "").rmdir()

    def file(self, finding: Finding, name: str) -> Path:
        return self.folder / "findings" / finding.id / name

    def repro(self, finding: Finding) -> Path | None:
        path = self.file(finding, REPRO)
        return path if path.is_file() else None

    def repros(self, finding: Finding) -> list[Path]:
        """Every kept script, the main one first."""
        numbers = (1, *(each.number for each in finding.details.more_repros))
        paths = (self.file(finding, numbered(REPRO, number)) for number in numbers)
        return [path for path in paths if path.is_file()]

    def repro_files(self, finding: Finding, number: int) -> dict[str, bytes]:
        """One repro's program, script and data, under their plain names."""
        names = (PROGRAM, REPRO, DATA_NAME, MODEL_NAME)
        paths = {name: self.file(finding, numbered(name, number)) for name in names}
        with self._errors():
            return {n: p.read_bytes() for n, p in paths.items() if n == PROGRAM or p.is_file()}

    def remove_repro(self, finding: Finding, number: int) -> None:
        with suppress(OSError):  # whatever else lies there is the user's
            self.file(finding, numbered(PROGRAM, number)).unlink(missing_ok=True)
            for name in (REPRO, DATA_NAME, MODEL_NAME):
                remove_own(self.file(finding, numbered(name, number)), OWNER)
            self.file(finding, numbered("", number)).rmdir()

    def program(self, of: Finding | Failure) -> bytes:
        with self._errors():
            return self._program_path(of).read_bytes()

    def _program_path(self, of: Finding | Failure) -> Path:
        if isinstance(of, Finding):
            return self.file(of, PROGRAM)
        return self.folder / "failures" / f"{of.id}.safetensors"

    def failures(self) -> list[Failure]:
        rows = self._run("SELECT id, spec, details FROM failures ORDER BY id")
        found = [self._record(Failure, ("id", "spec", "details"), row) for row in rows]
        return [each for each in found if self._program_path(each).is_file()]

    def add_failure(self, failure: Failure, program: bytes) -> Failure:
        """It gets its id here."""
        sql = "INSERT INTO failures (spec, details) VALUES (?, ?)"
        self._run(sql, failure.spec, json.dumps(to_data(failure)))
        failure = replace(failure, id=self._run("SELECT last_insert_rowid()")[0][0])
        write_atomically(self._program_path(failure), program)
        return failure

    def replace_program(self, failure: Failure, program: bytes) -> None:
        write_atomically(self._program_path(failure), program)

    def remove_failure(self, failure: Failure) -> None:
        self._run("DELETE FROM failures WHERE id = ?", failure.id)
        self._program_path(failure).unlink(missing_ok=True)

    def cells(self) -> list[Cell]:
        return [Cell(*row) for row in self._run("SELECT * FROM cells ORDER BY 1, 2, 3, 4")]

    def save_cells(self, cells: Iterable[Cell]) -> None:
        with self._errors():
            rows = [tuple(vars(cell).values()) for cell in cells]
            self._db.executemany("REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def state(self, key: str, default: Any = None) -> Any:
        rows = self._run("SELECT value FROM state WHERE key = ?", key)
        return self._json(rows[0][0]) if rows else default

    def set_state(self, key: str, value: Any) -> None:
        self._run("REPLACE INTO state VALUES (?, ?)", key, json.dumps(value))


def require_outside(path: Path, flag: str) -> None:
    """Refuse a name that some campaign keeps for itself, though no such file is there just now."""
    path = path.resolve()
    for folder in (each for each in path.parents if os.path.isfile(each / DATABASE)):
        name = path.relative_to(folder).parts[0]
        if name.startswith(DATABASE) or name in ("campaign.lock", "errors.log", "failures", "kept"):
            raise InputError(f"{flag} names {path}, a part of the campaign. Choose another name")


def numbered(name: str, number: int) -> str:
    """Where a file of a finding's repro lies in its folder. The main repro is number 1."""
    return name if number == 1 else f"{number}/{name}"


def _storable(value: Any) -> Any:
    # A compiler's message may hold bytes that are no text.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
