"""What a worker process does: it answers requests until its parent goes away."""

import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import IO, Any

from sigt_core.plugins.pickling import pickled
from sigt_core.support.errors import ClustererError, SigtError
from sigt_core.support.signals import end_descendants_with_us, handle


def serve() -> None:
    end_descendants_with_us()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a clusterer reads or prints must not meet our messages.
    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):
        # A clusterer's own children would hold the pipe open after a crash.
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, answers.fileno()))
    handle(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        # Ctrl-C cannot wake a parent that waits for us there, so we end even in compiled code.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    image: object = None
    try:
        while True:
            image = _answer(waiting.get(), image, answers)
    except (KeyboardInterrupt, OSError):
        sys.stderr.flush()
        os._exit(1)


def _listen(requests: IO[bytes], waiting: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent dies, however it dies and on any system."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.5)
        os._exit(1)


def _answer(message: bytes, image: object, answers: IO[bytes]) -> object:
    """Sends lists of results, and then `None` or the error. Returns the image that it now holds."""

    def send(reply: list[Any] | BaseException | None) -> None:
        answers.write(pickled(reply))
        answers.flush()

    try:
        request, new_image = pickle.loads(message)
        image = image if new_image is None else new_image
        results = request.results(image)
        if request.is_safe:
            send(list(results))
        else:
            # The code is loaded, so the parent starts its clock.
            send([])
            for result in results:
                send([result])
        send(None)
    except (SigtError, MemoryError) as error:
        send(error)
    except Exception as error:
        send(ClustererError(f"its worker failed ({type(error).__name__}: {error})"))
    return image
