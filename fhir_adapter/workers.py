"""Runs readers in forked processes, and passes what they emit to the parent as Arrow streams."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from multiprocessing.connection import Connection, wait
from typing import Any, cast

import pyarrow as pa

from fhir_adapter.batches import Emit
from omop_adapter.errors import InputError, SequelaError

# One database connection takes all their rows, and more readers would only wait for it.
MAX_WORKERS = 4

# Takes the worker's number, the numbers of its tasks, and where to send rows.
Work = Callable[[int, Iterator[int], Emit], None]

_DONE, _REFUSED = "done", "refused"


def available_workers() -> int:
    """Only a fork can hand over files inside archives, and it is safe on Linux alone."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    return min(len(os.sched_getaffinity(0)), MAX_WORKERS)


def share_out(work: Work, tasks: int, workers: int, receive: Emit) -> None:
    """Have each task done once, by whichever worker is free. `receive` is called in this process."""
    if workers == 1:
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
            arguments = work, number, _claimed(next_task, tasks), outbox, inboxes
            worker = forking.Process(target=_serve, args=arguments, daemon=True)
            worker.start()
            outbox.close()
            stack.callback(worker.join)
            stack.callback(worker.kill)
        while inboxes:
            for inbox in cast(list[Connection], wait(inboxes)):
                if not _pass_on(inbox, receive):
                    inboxes.remove(inbox)


def _claimed(next_task: Any, tasks: int) -> Iterator[int]:
    while True:
        with next_task.get_lock():
            task, next_task.value = next_task.value, next_task.value + 1
        if task >= tasks:
            return
        yield task


def _serve(
    work: Work, number: int, tasks: Iterator[int], outbox: Connection, inboxes: list[Connection]
) -> None:
    def emit(kind: str, rows: pa.Table) -> None:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, rows.schema.with_metadata({"kind": kind})) as writer:
            writer.write_table(rows)
        outbox.send_bytes(memoryview(stream.getvalue()))

    # With these closed, a worker whose parent is killed fails at its next message and ends.
    for inbox in inboxes:
        inbox.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Collecting the parent's objects could close its connection, and scanning them takes long.
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        work(number, tasks, emit)
        emit(_DONE, pa.table({}))
    except InputError as error:
        emit(_REFUSED, pa.table({"message": [str(error)]}))


def _pass_on(inbox: Connection, receive: Emit) -> bool:
    """Handle one message. Returns whether more will follow."""
    try:
        rows = pa.ipc.open_stream(inbox.recv_bytes()).read_all()
    except (EOFError, OSError):
        raise SequelaError("A process that was reading FHIR files died. Is there enough memory?") from None
    kind = rows.schema.metadata[b"kind"].decode()
    if kind == _REFUSED:
        raise InputError(rows["message"][0].as_py())
    if kind != _DONE:
        receive(kind, rows)
    return kind != _DONE
