"""Locks that make threads take turns at an object that is for one thread at a time."""

from __future__ import annotations

import os
import threading


class Turns:
    """Use as `with turns.lock:`. A bare lock, unlike Python code around it, is safe from Ctrl-C."""

    def __init__(self) -> None:
        self._lock, self._process = threading.Lock(), os.getpid()

    @property
    def lock(self) -> threading.Lock:
        # The thread that held it is not in a forked child, and its work there stays half done.
        if self._lock.locked() and self._process != os.getpid():
            raise RuntimeError("another thread was using this object when the process forked")
        self._process = os.getpid()
        return self._lock
