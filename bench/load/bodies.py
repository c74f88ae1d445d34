"""Bodies of each kind, of about a given size, for the jobs in data/jobs.yaml."""

import csv
import io
import json
import random
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode
from xml.sax.saxutils import escape

from workloads import compact, page_of_rows


def _rows(size: int, bytes_a_row: int) -> list[dict[str, Any]]:
    rows = json.loads(page_of_rows(size * 198 // bytes_a_row))["rows"]
    return [{key: row[key] for key in ("id", "name", "price", "created_at")} for row in rows]


def _members(size: int) -> bytes:
    return compact({f"key{row['id']}": row["name"] for row in _rows(size, 32)})


def _numbers(size: int) -> bytes:
    source = random.Random(size)
    return compact([source.randrange(10**6) for _ in range(size // 7)])


def _text(size: int) -> bytes:
    line = (
        'Order {id} of "{name}" costs <{price}> & was sent to ada@shop.example on {created_at}.\n'
    )
    return "".join(line.format(**row) for row in _rows(size, 105)).encode()


def _csv(size: int) -> bytes:
    rows, text = _rows(size, 54), io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _xml(size: int) -> bytes:
    def element(row: dict[str, Any]) -> str:
        return "".join(f"<{key}>{escape(str(content))}</{key}>" for key, content in row.items())

    rows = "".join(f'<row kind="order">{element(row)}</row>' for row in _rows(size, 132))
    return f"<page>{rows}</page>".encode()


def _yaml(size: int) -> bytes:
    item = '- id: {id}\n  name: {name}\n  price: {price}\n  created_at: "{created_at}"\n'
    return "".join(item.format(**row) for row in _rows(size, 92)).encode()


def _form(size: int) -> bytes:
    # Go refuses a form with more fields.
    rows = _rows(size, 36)
    fields, each = min(len(rows), 5000), -(-len(rows) // 5000)
    names = [" ".join(row["name"] for row in rows[n::fields][:each]) for n in range(fields)]
    return urlencode({f"field{n}": name for n, name in enumerate(names)}).encode()


BODIES: dict[str, Callable[[int], bytes]] = {
    "rows": page_of_rows,
    "members": _members,
    "numbers": _numbers,
    "text": _text,
    "csv": _csv,
    "xml": _xml,
    "yaml": _yaml,
    "form": _form,
}
