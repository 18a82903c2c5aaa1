"""What the store remembers of filing. It saves requests; the tracker itself has the last word."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace

from corpus.errors import InputError
from fuzz.filing.destination import Destination
from fuzz.findings.store import Store
from fuzz.host.files import locked

_VERSION, _KEY = 1, "filed"


@dataclass(frozen=True)
class Record:
    finding: str
    api: str
    repository: str
    number: int
    url: str
    sent: float = 0.0  # when this campaign made the issue, if it did
    told: str = ""  # the status that the last comment gave

    @property
    def destination(self) -> Destination:
        return Destination(self.api, self.repository)


def records(store: Store) -> list[Record]:
    kept = store.state(_KEY, {"version": _VERSION, "records": []})
    if kept["version"] > _VERSION:
        raise InputError(f"{store.folder} was filed from by a newer opsift. Upgrade opsift")
    return [Record(**each) for each in kept["records"]]


def remember(store: Store, record: Record) -> None:
    """Also makes a new finding a reported one."""
    with store.transaction():
        own = (record.finding, record.destination.key)
        others = [each for each in records(store) if (each.finding, each.destination.key) != own]
        kept = [asdict(each) for each in (*others, record)]
        store.set_state(_KEY, {"version": _VERSION, "records": kept})
        finding = store.get(record.finding)
        if finding and finding.status in ("new", "reported"):
            store.save(replace(finding, status="reported", reason=record.url))


def filing_lock(store: Store) -> AbstractContextManager[None]:
    """Keeps a campaign and a `fuzz file` beside it from looking and posting at the same time."""
    refusal = f"another process is filing from {store.folder}. Try again when it is done"
    return locked(store.folder / "filing.lock", refusal)
