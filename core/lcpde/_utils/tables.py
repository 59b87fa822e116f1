"""A table of results, as text, CSV, Markdown or LaTeX."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from lcpde._utils.atomic_write import atomic_write
from lcpde._utils.text import escape_latex
from lcpde.errors import SettingError

# A formula character at the start of a cell. Many locales also split cells at semicolons and tabs.
_FORMULA_START_PATTERN = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")


def write_csv(
    path: str | PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write `format_csv(header, rows)` to `path` atomically, as UTF-8."""
    with atomic_write(path) as file:
        # Without the byte-order mark Excel misreads everything outside ASCII.
        file.write(format_csv(header, rows).encode("utf-8-sig", "backslashreplace"))


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return CSV text. None is an empty cell, and formula-like text gets a `'` prefix."""
    text = io.StringIO()
    csv.writer(text).writerows([_escape_formula(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str | PathLike):
        return _FORMULA_START_PATTERN.sub(r"\1'", str(cell))
    return cell


CellValue = str | float | None


@dataclass(frozen=True)
class Column:
    """The header and the number format of a table column."""

    header: str
    format_spec: str | None = None
    """The format of its numbers, such as ".2f", or None for a text column."""
    display_names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The text for each identifier in the column, in every format except CSV."""

    def format_cell(self, value: CellValue) -> str:
        """Return `value` as text; "" for None and NaN."""
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        text = format(value, self.format_spec or "")
        return self.display_names.get(text, text)


@dataclass(frozen=True)
class Table:
    """A table of results, as `Evaluation.table` and `Comparison.table` return.

    Attributes
    ----------
    columns : sequence of Column
        The `header` and the number format of each column.
    rows : sequence of sequence
        The unformatted values: text, numbers, or None for an empty cell.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> table = lcpde.evaluate("auto", SAMPLES[1].pairs()[:1]).table()
    >>> table.rows[-1][0], table.as_markdown().startswith("| Pair")
    ('mean', True)
    >>> table.save("scores.csv")
    """

    columns: Sequence[Column]
    rows: Sequence[Sequence[CellValue]]

    @property
    def headers(self) -> list[str]:
        """The header of each column."""
        return [column.header for column in self.columns]

    @property
    def cells(self) -> list[list[str]]:
        """`rows`, formatted as text."""
        return [list(map(Column.format_cell, self.columns, row)) for row in self.rows]

    def as_text(self) -> str:
        """Return the table as plain text with aligned columns."""
        return "".join("  ".join(row).rstrip() + "\n" for row in self._align_cells(str))

    def as_csv(self) -> str:
        """Return the table as CSV, with numbers at full precision."""
        return format_csv(self.headers, self.rows)

    def as_markdown(self) -> str:
        """Return the table as Markdown, with special characters escaped."""
        header_row, *body = self._align_cells(escape_markdown)
        separator_row = [
            "-" * (len(header) - 1) + (":" if column.format_spec else "-")
            for column, header in zip(self.columns, header_row, strict=True)
        ]
        return "".join(f"| {' | '.join(row)} |\n" for row in [header_row, separator_row, *body])

    def as_latex(self) -> str:
        """Return the table as a LaTeX `tabular` environment, with special characters escaped."""
        # Without braces, LaTeX parses a leading [ or * as an argument of the preceding line break.
        rows = self._align_cells(lambda text: re.sub(r"^([\[*])", r"{\1}", escape_latex(text)))
        header_row, *body = (" & ".join(row) + r" \\" for row in rows)
        layout = "".join("r" if column.format_spec else "l" for column in self.columns)
        lines = [
            rf"\begin{{tabular}}{{{layout}}}",
            r"\hline",
            header_row,
            r"\hline",
            *body,
            r"\hline",
        ]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path : str or os.PathLike
            The output file, which is replaced if it exists. Its suffix selects the format:
            ``.csv``, ``.md``, ``.tex`` or ``.txt``.

        Raises
        ------
        LcpdeError
            If the suffix is not supported, or if the file cannot be written.
        """
        formatter = get_table_formatter(path)
        if formatter is Table.as_csv:
            write_csv(path, self.headers, self.rows)
            return
        with atomic_write(path) as file:
            file.write(formatter(self).encode(errors="backslashreplace"))

    def _align_cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        rows = [[escape(cell) for cell in row] for row in [self.headers, *self.cells]]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return [
            [
                cell.rjust(width) if column.format_spec else cell.ljust(width)
                for cell, width, column in zip(row, widths, self.columns, strict=True)
            ]
            for row in rows
        ]


FORMATTER_BY_SUFFIX = {
    ".csv": Table.as_csv,
    ".md": Table.as_markdown,
    ".tex": Table.as_latex,
    ".txt": Table.as_text,
}


def get_table_formatter(path: str | PathLike[str]) -> Callable[[Table], str]:
    """Return the `Table` method for the suffix of `path`, or raise `SettingError`."""
    if (suffix := Path(path).suffix.lower()) not in FORMATTER_BY_SUFFIX:
        raise SettingError(
            f"{path}: a table's file name must end in one of {', '.join(FORMATTER_BY_SUFFIX)}"
        )
    return FORMATTER_BY_SUFFIX[suffix]


def read_table_header(path: Path) -> str:
    """Return the words of the header row of the table file `path`, in any supported format."""
    with path.open(encoding="utf-8", errors="replace") as file:
        prefix = re.sub(r"^\\begin\{tabular\}.*\n\\hline\n", "", file.read(1000))
    return " ".join(re.findall(r"\w+", prefix.partition("\n")[0]))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.splitlines()))
