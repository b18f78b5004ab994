"""More clients, or more work, than the server can take."""

import select
from contextlib import ExitStack, suppress

from harness import memory

from .support import (
    LEDGER,
    Rig,
    begin,
    call,
    descriptors,
    eventually,
    head,
    message,
    post,
    require,
    slowest_ms,
)

ENDLESS = """
[tools.endless]
description = "Computes until it is stopped."
database = "d"
sql = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
"""


def stalls(rig: Rig) -> str:
    rig.write("files/large.txt", "a" * 4_000_000)
    read = message("resources/read", {"uri": "file-content://large.txt"})
    kinds = [
        (5000, b""),
        (500, b"POST /mcp HTTP/1.1\r\nHost: local"),
        (500, head(1000) + b"{"),
        (500, head(1_000_000) + b" " * 60_000),
        (100, (head(len(read)) + read) * 5),
    ]
    with rig.serve('[files]\npath = "files"') as server, ExitStack() as clients:
        before = descriptors(server)
        for count, data in kinds:
            for _ in range(count):
                # A large body may be refused before it is sent.
                with suppress(ConnectionError):
                    clients.enter_context(begin(server, data))
        held = descriptors(server) - before
        require(held > 5000, f"only {held} connections were open at once")
        slowest = slowest_ms(lambda: "utc" in call(server, "server_clock"), 200)
        seconds = eventually("all are closed", lambda: descriptors(server) <= before + 2, 100)
        peak = memory(server.pid, "VmHWM")
        require(peak < 256, f"it took {peak:.0f} MB")
    return (
        f"{held} connections, all closed within {seconds:.0f} s; "
        f"slowest ordinary call {slowest:.0f} ms; peak {peak:.0f} MB"
    )


def overload(rig: Rig) -> str:
    endless = message("call_tool", ["endless"])
    with rig.serve(LEDGER + ENDLESS) as server, ExitStack() as clients:
        answered = select.poll()
        for _ in range(1000):
            answered.register(
                clients.enter_context(begin(server, head(len(endless)) + endless)), select.POLLIN
            )
        eventually("the excess is refused", lambda: len(answered.poll(0)) == 1000 - 128, 20)
        refusal = slowest_ms(lambda: "calls_at_once" in call(server, "endless")["message"], 50)
        health = slowest_ms(lambda: post(server, b"", "/healthz")[0] == 200, 200)
        clock = slowest_ms(lambda: "utc" in call(server, "server_clock"), 200)
        query = slowest_ms(lambda: "row" in call(server, "entries"), 200)
        peak = memory(server.pid, "VmHWM")
        require(peak < 256, f"it took {peak:.0f} MB")
        clients.close()
        eventually("the work stops", lambda: "in_flight 0" in post(server, b"", "/metrics")[1], 10)
    return (
        f"872 of 1000 refused; slowest refusal {refusal:.0f} ms, /healthz {health:.0f} ms, "
        f"server_clock {clock:.0f} ms, quick query {query:.0f} ms; peak {peak:.0f} MB"
    )
