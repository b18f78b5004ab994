"""Input past each limit, with little memory to spare."""

import io
import resource
import zipfile
from functools import partial

from harness import Server, memory

from .support import (
    Rig,
    begin,
    call,
    eventually,
    head,
    message,
    post,
    require,
    slowest_ms,
)

CAP = 256_000_000


def oversize(rig: Rig) -> str:
    rig.write("docs/a.md", "walrus")
    refused = [
        (b"[" * 1_000_000, "nesting is deeper"),
        (b"[" + b"1," * 500_000 + b"1]", "limits.batch_size"),
        (message("call_tool", ["docs_search", {"keyword": "a " * 400_000}]), "at most 4000"),
        (message("call_tool", ["docs_search", {"keyword": "a", "limit": 10**9}]), "at most 20"),
        (message("call_tool", ["docs_search", {"keyword": [0] * 300_000}]), "must be a string"),
        (message("call_tool", ["find_files", {"pattern": "{a,b}" * 100_000}]), "at most 500"),
        (message("call_tool", ["read_file", {"uri": "large.txt"}]), "limits.document_bytes"),
        (message("resources/read", {"uri": "file-content://large.txt"}), "limits.resource_bytes"),
        (message("resources/list", {"cursor": "a" * 1_000_000}), "`cursor`"),
    ]
    with rig.serve('[docs.d]\npath = "docs"\n[files]\npath = "docs"') as server:
        # Its converters inherit this.
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (CAP, CAP))
        with open(rig.folder / "docs/large.txt", "wb") as sparse:
            sparse.truncate(10 * CAP)
        times = [slowest_ms(partial(is_refused, server, *case)) for case in refused]
        with begin(server, head(10 * CAP)) as connection:
            times.append(slowest_ms(lambda: b" 413 " in connection.recv(100)))
        for mebibytes in [190, 1000]:
            rig.write(f"docs/{mebibytes}.docx", inflating_docx(mebibytes))
            read = message("call_tool", ["docs_read", {"uri": f"{mebibytes}.docx"}])
            eventually("it is skipped", partial(is_refused, server, read, "it unpacks to over"), 10)
        require(call(server, "docs_search", keyword="walrus")["matches"] == 1, "search is broken")
        return f"slowest refusal {max(times):.0f} ms; peak {memory(server.pid, 'VmHWM'):.0f} MB"


def is_refused(server: Server, body: bytes, cause: str) -> bool:
    return cause in post(server, body)[1]


def inflating_docx(mebibytes: int) -> bytes:
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as part,
    ):
        part.write(b"<w:p><w:r><w:t>")
        for _ in range(mebibytes):
            part.write(b"a " * (1 << 19))
    return packed.getvalue()
