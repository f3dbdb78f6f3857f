"""Rows of values for a pipeline's variables, from a glob, a CSV file or JSON Lines."""

from __future__ import annotations

import csv
import glob
import io
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CrossframeWarning, Location, PipelineError, missing, nearest, suggest
from ..limits import MAX_ROWS, MAX_TABLE_BYTES
from ..media.sequences import natural_order
from ..spec.document import Document, Given
from ..spec.variables import declared, unknown_variable

_HEADER_LINES = 20
"""A title may stand above the header."""


class Row(NamedTuple):
    where: Location
    values: Mapping[str, Given]
    fault: str | None = None
    """Why it cannot be rendered, if reading it has shown that."""


def read_rows(each: str, document: Document) -> list[Row]:
    """`each` is `NAME=GLOB`, or a table's path."""
    name, equals, pattern = each.partition("=")
    if equals and name.strip().isidentifier() and not os.path.isfile(each):
        found = _files(name.strip(), os.path.expanduser(pattern), document)
    else:
        path = Path(os.path.expanduser(each))
        found = (_json_lines if path.suffix.lower() in (".jsonl", ".ndjson") else _csv)(path, _text(path), document)
    rows = list(itertools.islice(found, MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        cause = f"there are more than {MAX_ROWS} rows, which is the limit" if rows else "there are no rows"
        raise PipelineError(cause, where=Location(each))
    _warn_of_gaps(rows)
    return rows


def _warn_of_gaps(rows: Sequence[Row]) -> None:
    """A default is often only a sample, which should not end up on a card unnoticed."""
    for name in dict.fromkeys(name for row in rows for name in row.values):
        if gaps := [row for row in rows if name not in row.values and not row.fault]:
            more = f", as in {len(gaps) - 1} more rows" if gaps[1:] else ""
            cause = f"{gaps[0].where}: there is no value for '{name}'{more}, so it keeps its default"
            warnings.warn(cause, CrossframeWarning, stacklevel=1)


def _files(name: str, pattern: str, document: Document) -> Iterator[Row]:
    """Letter case does not count in a file's name, since cameras write .JPG. A / at the end asks for folders."""
    if name not in declared(document):
        raise unknown_variable(name, document, Location("--each"))
    folder, last = (pattern, "*") if os.path.isdir(pattern) else os.path.split(pattern)
    if os.path.isfile(pattern):
        wanted = glob.escape(pattern)
    else:
        last = re.sub(r"(\[.+?\])|[a-zA-Z]", lambda it: it[1] or f"[{it[0].lower()}{it[0].upper()}]", last)
        wanted = os.path.join(glob.escape(folder) if os.path.isdir(folder) else folder, last)
    found = (path for path in glob.iglob(wanted, recursive=True) if os.path.isdir(path) != bool(last))
    if not (paths := sorted(itertools.islice(found, MAX_ROWS + 1), key=natural_order)):
        raise PipelineError(f"no file matches {pattern}", fix=f"It is looked for from {Path.cwd()}.")
    return (Row(Location(path), {name: Given(path.rstrip(os.sep), Path.cwd())}) for path in paths)


def _text(path: Path) -> str:
    where = Location(str(path))
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson"):
        fix = "Give a .csv or .jsonl file, or a variable and its files in quotes, as in 'file=photos/*.jpg'."
        raise PipelineError("--each cannot take rows from this", fix=fix, where=where)
    if not path.is_file():
        raise PipelineError(missing(path))
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise PipelineError(f"a table may have at most {MAX_TABLE_BYTES} bytes", where=where)
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PipelineError(f"cannot be read: {error.strerror}", where=where) from None
    except UnicodeDecodeError:
        fix = "Save it as UTF-8; a spreadsheet calls that CSV UTF-8."
        raise PipelineError("this is not UTF-8 text", fix=fix, where=where) from None


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def _variable_for(column: str, variables: Mapping[str, Any]) -> str | None:
    alike = (name for name in variables if _loosely(name) == _loosely(column))
    return column if column in variables else next(alike, None)


def _match(columns: Sequence[str], document: Document, where: Location) -> list[str | None]:
    """Each column's variable. Other columns are left out, unless one looks meant for a variable that has none."""
    variables = declared(document)
    names = [_variable_for(column, variables) for column in columns]
    unset = {_loosely(name): name for name in variables if name not in names}
    others = [column for column, name in zip(columns, names, strict=True) if column.strip() and not name]
    for column in others:
        if not any(names) or nearest(_loosely(column), unset, 0.75):
            raise unknown_variable(column.strip(), document, where)
    for name in (name for name in variables if names.count(name) > 1):
        raise PipelineError(f"'{name}' is given twice", fix="Remove or rename one.", where=where)
    if others:
        fix = suggest("", variables, "variables")
        cause = f"{where.file}: no variable takes {', '.join(map(repr, others[:10]))}. {fix}"
        warnings.warn(cause, CrossframeWarning, stacklevel=1)
    return names


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[Location, list[str]]]:
    """Those that are not empty."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if any(cell.strip(" \t,;") for cell in cells):
                yield Location(str(path), line), [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'Close every quote, and write a quote inside a quoted value as "".'
        raise PipelineError(f"this is not valid CSV: {error}", fix=fix, where=Location(str(path), line)) from None


def _header(text: str, variables: Mapping[str, Any]) -> tuple[int, str]:
    """The line and the delimiter by which the most columns are variables. One column has no delimiter."""

    def named(line: str, delimiter: str) -> int:
        return sum(bool(_variable_for(cell.strip(' "'), variables)) for cell in line.split(delimiter))

    lines = list(enumerate(itertools.islice(io.StringIO(text), _HEADER_LINES), 1))
    tries = [(named(line.strip("\n"), sign), number, sign) for number, line in lines for sign in "\0,;\t|"]
    count, number, sign = max(tries, key=lambda each: each[0], default=(0, 1, ","))
    return (number, sign) if count else (1, max(",;\t|", key=text.partition("\n")[0].count))


def _csv(path: Path, text: str, document: Document) -> Iterator[Row]:
    variables, folder = declared(document), path.absolute().parent
    first, delimiter = _header(text, variables)
    records = _records(path, "\n" * (first - 1) + text.split("\n", first - 1)[-1], delimiter)
    top, header = next(records, (Location(str(path)), []))
    names = _match(header, document, top)
    for where, cells in records:
        values, fault = {}, None
        for name, cell in zip(names, [*cells, *[""] * len(names)], strict=False):
            kind = type(variables[name]) if name else None
            if delimiter == ";" and kind in (int, float):
                if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) and (kind is int or "." in cell):
                    fault = f"'{cell}' may have a decimal or a thousands separator. Save '{name}' with no grouping"
                cell = cell.replace(",", ".")
            if name and (cell or kind in (str, type(None))):
                values[name] = Given(cell, folder, is_data=True)
        if any(cells[len(names) :]):
            fault = f"the row has more values than the header's {len(names)}. Put quotes round one with {delimiter!r}"
        yield Row(where, values, fault)


def _json_lines(path: Path, text: str, document: Document) -> Iterator[Row]:
    folder, known = path.absolute().parent, dict[tuple[str, ...], list[str | None]]()
    for number, line in enumerate(io.StringIO(text), 1):
        if not line.strip():
            continue
        where = Location(str(path), number)
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield Row(where, {}, f"this is not valid JSON: {getattr(error, 'msg', error)}")
            continue
        if not isinstance(record, dict):
            yield Row(where, {}, 'a line must hold one object, as in {"name": "Ann"}')
            continue
        if (keys := tuple(record)) not in known:
            known[keys] = _match(keys, document, where)
        pairs = zip(known[keys], record.values(), strict=True)
        yield Row(where, {name: Given(it, folder, is_data=True) for name, it in pairs if name and it is not None})
