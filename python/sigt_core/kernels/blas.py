"""Keeps NumPy's BLAS to one thread for a while, as its last bits depend on their number."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave lifts it."""
    global _users
    with _LOCK:
        if not _users:
            _LIMIT.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _LIMIT.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
