"""The configs for a large result and for many tools, both on SQLite."""

import sqlite3
from contextlib import closing
from pathlib import Path

ROWS = 1000
TOOLS = 10_000
COLUMNS = "select id, customer_name as customerName, total, status from orders"

OURS = f"""
[databases.shop]
sqlite = "large.db"

[tools.listOrders]
description = "List the orders that have a status."
database = "shop"
params.status = {{ type = "string", description = "The status" }}
sql = "{COLUMNS} where status = :status"
max_rows = {ROWS}

[limits]
result_bytes = 1000000
"""

THEIRS = f"""
kind: source
name: shop
type: sqlite
database: large.db
---
kind: tool
name: listOrders
type: sqlite-sql
source: shop
description: List the orders that have a status.
parameters:
  - {{ name: status, type: string, description: "The status" }}
statement: {COLUMNS} where status = ?
"""

# Each statement differs, so that none is checked only once for several tools.
TOOL = """
[tools.findOrder{number}]
description = "Look up one order whose total is over {number} yen."
database = "shop"
params.orderId = {{ type = "string", description = "Order code, such as ORD-1001" }}
sql = "{columns} where id = :orderId and total > {number}"
returns = "one"
"""


def many_rows(folder: Path) -> tuple[Path, Path]:
    """Makes the database. Returns the configs of toolbooth and MCP Toolbox."""
    orders = ((f"ORD-{n}", f"Customer {n}", n * 100, "PENDING") for n in range(1, ROWS + 1))
    with closing(sqlite3.connect(folder / "large.db")) as database, database:
        database.executescript((folder / "shop.sql").read_text() + "delete from orders;")
        database.executemany("insert into orders values (?, ?, ?, ?)", orders)
    ours, theirs = folder / "rows.toml", folder / "rows.yaml"
    ours.write_text(OURS)
    theirs.write_text(THEIRS)
    return ours, theirs


def many_tools(folder: Path) -> Path:
    """Returns the config of the orders example, with as many more tools as make `TOOLS`."""
    example = (folder / "toolbooth.toml").read_text()
    numbers = range(TOOLS - example.count("[tools."))
    config = folder / "tools.toml"
    config.write_text(example + "".join(TOOL.format(number=n, columns=COLUMNS) for n in numbers))
    return config
