"""Shares work among forked processes, which see all that the parent holds and end when it does."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

from omop_adapter.errors import SequelaError

# One process takes all their results, and each needs memory of its own.
MAX_WORKERS = 4
# Work that promises to end sooner than this is not worth forking for.
SECONDS_ALONE = 0.3

# Takes the name of a kind of result, and the result.
Emit = Callable[[Any, Any], None]
# Takes the worker's number, the numbers of its tasks, and where to send results.
Work = Callable[[int, Iterator[int], Emit], None]
Item = TypeVar("Item")
Result = TypeVar("Result")

_DONE, _FAILED = "done", "failed"


def available_cores() -> int:
    """The cores that this process may run on, which a scheduler or container may have narrowed."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def available_workers() -> int:
    """Only a fork can hand over open files and large arrays, and it is safe on Linux alone."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    return min(available_cores(), MAX_WORKERS)


def map_on_cores(
    function: Callable[[Item], Result], items: Sequence[Item], advance: Callable[[float], None] | None = None
) -> list[Result]:
    """Each item's result, in order. The function must change nothing, and must not use the database."""
    results: dict[int, Result] = {}

    def keep(number: int, result: Result) -> None:
        results[number] = result
        if advance:
            advance(1)

    started = time.perf_counter()
    for done, item in enumerate(items, start=1):
        keep(done - 1, function(item))
        seconds_left = (time.perf_counter() - started) / done * (len(items) - done)
        if seconds_left >= SECONDS_ALONE:
            break
    first = len(results)

    def work(worker: int, tasks: Iterator[int], emit: Emit) -> None:
        for task in tasks:
            emit(first + task, function(items[first + task]))

    share_out(work, len(items) - first, min(available_workers(), len(items) - first), keep)
    return [results[number] for number in range(len(items))]


def share_out(work: Work, tasks: int, workers: int, receive: Emit) -> None:
    """Have each task done once, by whichever worker is free. `receive` is called in this process."""
    if workers <= 1:
        work(0, iter(range(tasks)), receive)
        return
    forking = multiprocessing.get_context("fork")
    next_task = forking.Value("q", 0)
    with ExitStack() as stack, warnings.catch_warnings():
        # The workers use nothing that the database's or the progress bar's threads could have locked.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        inboxes = []
        for number in range(workers):
            inbox, outbox = forking.Pipe(duplex=False)
            inboxes.append(stack.enter_context(inbox))
            arguments = work, number, _claimed(next_task, tasks), outbox
            worker = forking.Process(target=_serve, args=arguments, daemon=True)
            with _signals_held():
                worker.start()
                stack.callback(worker.join)
                stack.callback(worker.kill)
            outbox.close()
        while inboxes:
            for inbox in cast(list[Connection], wait(inboxes)):
                if not _pass_on(inbox, receive):
                    inboxes.remove(inbox)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A worker forked in this block never hears a request to stop: its parent ends it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _claimed(next_task: Any, tasks: int) -> Iterator[int]:
    while True:
        with next_task.get_lock():
            task, next_task.value = next_task.value, next_task.value + 1
        if task >= tasks:
            return
        yield task


def _serve(work: Work, number: int, tasks: Iterator[int], outbox: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Collecting the parent's objects could close its connection, and scanning them takes long.
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        work(number, tasks, lambda kind, result: outbox.send((kind, result)))
        outbox.send((_DONE, None))
    except Exception as error:
        # Left to multiprocessing, an error that cannot be sent would be printed, with whatever it quotes.
        with suppress(Exception):
            outbox.send((_FAILED, error))


def _end_with_parent() -> None:
    # A worker shares its parent's socket, and would keep a killed command's transaction open.
    cast(multiprocessing.Process, multiprocessing.parent_process()).join()
    os._exit(1)


def _pass_on(inbox: Connection, receive: Emit) -> bool:
    """Handle one message. Returns whether more will follow."""
    try:
        kind, result = inbox.recv()
    except (EOFError, OSError):
        raise SequelaError("One of Sequela's worker processes died. Is there enough memory?") from None
    if kind == _FAILED:
        raise result
    if kind != _DONE:
        receive(kind, result)
    return kind != _DONE
