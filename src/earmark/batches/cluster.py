"""Tasks shared out on a Ray cluster whose nodes have Earmark, and see the same files at the same paths."""

import logging
import os
import re
import signal
import socket
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from earmark.backbones.devices import require
from earmark.errors import EarmarkError
from earmark.workers import ATTEMPTS, THREAD_LIMITS, inherited

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name it holds on Linux too. Ray then does not find its own address by a socket aimed at 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would upload the working folder, recordings and all, and install packages on every node.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
PATIENCE = 10  # seconds to wait for the head node


def check_cluster(address: str) -> None:
    """Ray would wait for minutes on a wrong address, and would start a cluster of its own for some."""
    require("a cluster", "ray", "ray")
    if address == "auto" and (address := os.environ.get("RAY_ADDRESS") or address) == "auto":
        return
    if not (match := re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)) or int(match[2]) > 65_535:
        raise EarmarkError(f"a Ray cluster's address is HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((match[1], int(match[2])), PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise EarmarkError(f"no Ray cluster answers at {address}: {error}") from error


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    with inherited(QUIET):
        import ray

        if is_ours := not ray.is_initialized():
            on_stop = signal.getsignal(signal.SIGTERM)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise EarmarkError(f"cannot join the Ray cluster at {address}: {error}") from error
            with suppress(ValueError):  # outside the main thread
                signal.signal(signal.SIGTERM, on_stop)  # Ray's own answer is a stack dump
    try:
        yield ray
    finally:
        if is_ours:
            ray.shutdown()


def _run_in[T, R](folder: Path, work: Callable[[T], R], task: T) -> R:
    with chdir(folder):
        return work(task)


def on_cluster[T, R](
    work: Callable[[T], R], tasks: Iterable[T], jobs: int | None, address: str, *, gpus: int
) -> Generator[tuple[T, R | None]]:
    """As `in_parallel`, with one core for each task."""
    with _joined(address) as ray:
        if gpus and not ray.cluster_resources().get("GPU"):
            raise EarmarkError(f"the Ray cluster at {address} has no GPU")
        limits = {"env_vars": dict.fromkeys(THREAD_LIMITS, "1")}
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=ATTEMPTS - 1, runtime_env=limits)(_run_in)
        waiting, running = iter(tasks), dict[Any, T]()
        try:
            while True:
                # Twice the cores, so that none waits for us, and a cluster that can grow sees the demand.
                most = jobs or 2 * int(ray.cluster_resources().get("CPU", 0)) + 1
                for task in islice(waiting, max(most - len(running), 0)):
                    running[remote.remote(Path.cwd(), work, task)] = task
                if not running:
                    return
                [done], _ = ray.wait(list(running))
                try:
                    result = ray.get(done)
                except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
                    why = str(error).strip().splitlines()[-1]
                    raise EarmarkError(f"every node needs this Earmark and this working folder: {why}") from error
                except ray.exceptions.RayError:  # its workers or their nodes died
                    result = None
                yield running.pop(done), result
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)
