"""One run of one row: a fresh server, its first answer, and then load."""

import http.client
import os
import select
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from bench.calls import BenchError
from bench.rows import Row
from bench.wrk import drive
from harness import cpu_seconds, environment, free_port, memory

PATIENCE_SECONDS = 30
SETTLE_SECONDS = 0.2


@dataclass(frozen=True)
class Options:
    seconds: int
    connections: int
    pin: bool


@dataclass(frozen=True)
class Load:
    cpu_us: float
    calls_per_second: float
    p99_ms: float
    # The share of one core that the server used. Well below 1, wrk or the machine set the pace.
    busy: float
    memory_mb: float


@dataclass(frozen=True)
class Sample:
    start_ms: float
    idle_mb: float
    load: Load | None


@dataclass(frozen=True)
class Running:
    pid: int
    port: int
    start_ms: float


def measure(row: Row, options: Options) -> Sample:
    cores = sorted(os.sched_getaffinity(0))
    for_wrk, for_server = (
        ["taskset", "-c", str(core)] if options.pin and row.is_http else []
        for core in (cores[0], cores[-1])
    )
    with running(row, for_server) as server:
        time.sleep(SETTLE_SECONDS)
        idle_mb = memory(server.pid, "VmRSS")
        load = under_load(row, server, options, for_wrk) if row.is_http else None
    return Sample(server.start_ms, idle_mb, load)


def prove(row: Row) -> None:
    """Raises unless the row's server starts and gives a real answer."""
    with running(row, []):
        pass


def under_load(row: Row, server: Running, options: Options, prefix: Sequence[str]) -> Load:
    drive(row, server.port, row.warm_up_seconds, options.connections, prefix)
    # Answered after the calls that wrk left under way, whose cost so stays out of the measurement.
    row.call.check(post(row, server.port))
    cpu_before = cpu_seconds(server.pid)
    run = drive(row, server.port, options.seconds, options.connections, prefix)
    cpu = cpu_seconds(server.pid) - cpu_before
    memory_mb = memory(server.pid, "VmRSS")
    row.call.check(post(row, server.port))
    for name in row.records:
        if (row.folder / name).read_bytes().count(b"\n") < run.calls:
            raise BenchError(f"{name} has fewer lines than there were calls")
    rate = run.calls / run.seconds
    return Load(cpu / run.calls * 1e6, rate, run.p99_ms, cpu / run.seconds, memory_mb)


@contextmanager
def running(row: Row, prefix: Sequence[str]) -> Iterator[Running]:
    """A server that has answered once, and is stopped afterwards."""
    port = free_port()
    command = [*prefix, *(str(word).replace("{port}", str(port)) for word in row.command)]
    for name in row.records:
        (row.folder / name).unlink(missing_ok=True)
    log = row.folder / "server.log"
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=row.folder,
            env=environment(row.env),
            stdin=subprocess.PIPE,
            stdout=output if row.is_http else subprocess.PIPE,
            stderr=output,
        )
    with process:
        try:
            answer = (
                first_on_http(row, process, port) if row.is_http else first_on_stdio(row, process)
            )
            start_ms = (time.perf_counter() - started) * 1000
            row.call.check(answer)
            yield Running(process.pid, port, start_ms)
        except (BenchError, OSError, http.client.HTTPException) as error:
            tail = log.read_bytes()[-1000:].decode(errors="replace")
            raise BenchError(f"{row.name}: {error}\n{tail}".rstrip()) from error
        finally:
            process.kill()


def first_on_http(row: Row, process: subprocess.Popen[bytes], port: int) -> bytes:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return post(row, port)
        except ConnectionRefusedError:
            time.sleep(0.001)
    raise BenchError("the server did not start")


def first_on_stdio(row: Row, process: subprocess.Popen[bytes]) -> bytes:
    assert process.stdin and process.stdout
    os.write(process.stdin.fileno(), f"{row.call.bodies()[0]}\n".encode())
    if not select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]:
        raise BenchError("the server did not answer")
    return process.stdout.readline()


def post(row: Row, port: int) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_SECONDS)) as connection:
        connection.request("POST", "/mcp", row.call.bodies()[0].encode(), row.call.headers(row.key))
        return connection.getresponse().read()
