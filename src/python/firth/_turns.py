"""Locks that make threads take turns at an object that is for one thread at a time."""

from __future__ import annotations

import os
import threading
import weakref


class Turns:
    """Use as `with turns.lock:`. A bare lock, unlike Python code around it, is safe from Ctrl-C."""

    def __init__(self) -> None:
        self._lock: threading.Lock | None = threading.Lock()
        _everyone.add(self)

    @property
    def lock(self) -> threading.Lock:
        if self._lock is None:
            raise RuntimeError("another thread was using this object when the process forked")
        return self._lock


_everyone: weakref.WeakSet[Turns] = weakref.WeakSet()


def _after_fork() -> None:
    """The thread that held a lock is not in the child, and its work there stays half done."""
    for turns in _everyone:
        if turns._lock is not None and turns._lock.locked():
            turns._lock = None


os.register_at_fork(after_in_child=_after_fork)
