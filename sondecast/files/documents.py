"""JSON Lines, JSON lists and HTML tables, as text cells."""

import json
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any

from sondecast.domain.errors import SondecastError
from sondecast.files.cells import MOST_CELLS, Grid, check_size, grid_of, spelt
from sondecast.files.table import Report

_DEEPEST = 8
_REMARK = re.compile(r"\s*($|#|//|```)")
_LAST_COMMA = re.compile(r",(?= ?}? ?$)")
# Numbers stay as written, so that a time in nanoseconds does not pass through a float.
_JSON = json.JSONDecoder(parse_float=spelt, parse_int=str, parse_constant=str)


def read_json(text: str, report: Report) -> tuple[list[str], Grid]:
    """The keys, with nested ones as paths such as `values/ph`, and a column for each."""
    if (whole := _decode(text)) is None:
        whole = _decode_lines(re.split(r"\r\n?|\n", text), report)
    records = [dict(_flat(record, "", 0)) for record in (whole if isinstance(whole, list) else [whole])]
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_size(len(records), len(keys), MOST_CELLS // 10)
    return keys, grid_of([[record.get(key) for key in keys] for record in records])


def _decode_lines(lines: list[str], report: Report) -> list[Any]:
    parsed: list[Any] = [{} if _REMARK.match(line) else _decode(_LAST_COMMA.sub("", line)) for line in lines]
    if not any(parsed):
        raise SondecastError("It is neither JSON nor JSON Lines.")
    for row, item in enumerate(parsed):
        if item is None:
            report.leave_out("line that is not JSON", 1, row + 1, lines[row])
    return [record for item in parsed for record in (item if isinstance(item, list) else [item])]


def _decode(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except (ValueError, RecursionError):
        return None


def _flat(item: Any, path: str, depth: int) -> Iterator[tuple[str, str | None]]:
    if isinstance(item, dict) and depth < _DEEPEST:
        for key, value in item.items():
            yield from _flat(value, f"{path}/{key}" if path else key, depth + 1)
    elif path and isinstance(item, str | None):
        yield path, item


class _Rows(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self._in_cell = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "tr":
            self.rows.append([])
            self._in_cell = False
        elif tag in ("td", "th") and self.rows:
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag: str) -> None:
        self._in_cell &= tag not in ("td", "th", "tr", "table")

    def handle_data(self, data: str) -> None:
        if self._in_cell:
            self.rows[-1][-1] += data


def read_html(text: str) -> Grid:
    """In-Situ's VuSitu writes its logs so, as do portals that call the result `.xls`."""
    parser = _Rows()
    parser.feed(text.replace("<![", "<!"))
    if not parser.rows:
        raise SondecastError("It is XML or HTML with no table in it. Export it as CSV.")
    return grid_of(parser.rows)
