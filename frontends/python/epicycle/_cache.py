"""The plans of recent calls.

There is no lock, which a fork could leave held: each step is one operation on a dict. Two threads
may make the same plan, and a plan that is dropped lives on until its last run ends.
"""

import itertools
import operator
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple


class CacheInfo(NamedTuple):
    """What the cache holds, and may hold. Bytes are those of the plans' tables."""

    plans: int
    bytes: int
    max_plans: int
    max_bytes: int


@dataclass(slots=True)
class _Entry:
    value: Any
    bytes: int
    last_used: int


_entries: dict[Hashable, _Entry] = {}
_clock = itertools.count()
_limits = (128, 256 << 20)


def find(key: Hashable) -> Any:
    """The value, or None."""
    entry = _entries.get(key)
    if entry is None:
        return None
    entry.last_used = next(_clock)
    return entry.value


def keep(key: Hashable, value: object, size: int) -> None:
    _entries[key] = _Entry(value, size, next(_clock))
    _trim()


def _trim() -> None:
    max_plans, max_bytes = _limits
    held = _entries.copy()
    size = sum(entry.bytes for entry in held.values())
    if len(held) <= max_plans and size <= max_bytes:
        return
    count = len(held)
    for key, entry in sorted(held.items(), key=lambda item: item[1].last_used):
        # The latest stays at any size, so that a loop over one huge shape plans once.
        if count <= max_plans and (size <= max_bytes or count == 1):
            break
        _entries.pop(key, None)
        count -= 1
        size -= entry.bytes


def clear() -> None:
    _entries.clear()


def cache_info() -> CacheInfo:
    """Says what the plan cache holds."""
    held = _entries.copy()
    return CacheInfo(len(held), sum(entry.bytes for entry in held.values()), *_limits)


def set_cache_limits(max_plans: int | None = None, max_bytes: int | None = None) -> None:
    """Bounds the plan cache, from which the least recently used go first. None keeps a limit."""
    global _limits
    plans = _limits[0] if max_plans is None else operator.index(max_plans)
    size = _limits[1] if max_bytes is None else operator.index(max_bytes)
    if plans < 0 or size < 0:
        raise ValueError(f"max_plans is {plans} and max_bytes {size}; neither may be negative")
    _limits = (plans, size)
    _trim()
