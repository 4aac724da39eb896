"""Chooses each column's type, and refuses to guess where that would change a result."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from pgdep.errors import BadInput
from pgdep.files.reading import Column, FileOptions, Notify, counted, quoted
from pgdep.files.survey import Fit, Survey, survey

_STRAY_SHARE = 0.05
# Up to here no column is binned, so text gives the same measures as numbers do.
_UNBINNED_LEVELS = 20
_DATE_HEADING = re.compile(r"(?i)date|datum|fecha|(\b|_)(day|at|on)$")
_KINDS = {"point": "numbers", "comma": "numbers", "dmy": "dates", "mdy": "dates"}


def typed_columns(
    duck: DuckDBPyConnection,
    names: Mapping[str, str],
    delimiter: str,
    options: FileOptions,
    notify: Notify,
) -> list[Column]:
    """The columns that the fields of the table `cells` make."""
    as_text = options.get("text") or ()
    if unknown := [name for name in as_text if name not in names.values()]:
        raise BadInput(
            f"--text names {quoted(unknown[0])}, which is not a column of the file",
            sqlstate="42703",
            hint=f"Its columns are {quoted(', '.join(names.values()), 600)}.",
        )
    if missing := [value.strip() for value in options.get("missing") or ()]:
        for field in names:
            duck.execute(f"UPDATE cells SET {field} = NULL WHERE {field} IN $1", [missing])
    surveys = {
        field: found
        for field, found in survey(duck).items()
        if field in names and names[field] not in as_text
    }
    stated = {options.get("decimal"), options.get("date_order")}
    chooser = _Chooser(delimiter, stated, _proven(surveys.values()), notify)
    fits = {field: chooser.fit(names[field], surveys[field]) for field in names if field in surveys}
    return [_column(field, name, fits.get(field)) for field, name in names.items()]


def _column(field: str, name: str, fit: Fit | None) -> Column:
    if fit is None:
        return Column(name, "text", field)
    return Column(name, fit.postgres_type, f"{fit.spelling.macro}({field})::{fit.postgres_type}")


def _proven(surveys: Iterable[Survey]) -> set[str]:
    """The spellings that read some whole column which their rivals cannot."""
    return {
        name
        for found in surveys
        for name, fit in found.fits.items()
        if fit.spelling.rival and fit.rows == found.rows > found.fits[fit.spelling.rival].rows
    }


@dataclass(frozen=True)
class _Chooser:
    delimiter: str
    stated: Collection[str | None]
    proven: Collection[str]
    notify: Notify

    def fit(self, name: str, found: Survey) -> Fit | None:
        """The reading of a column; None keeps it as text."""
        allowed = [
            fit
            for fit in found.fits.values()
            if not fit.spelling.rival or fit.spelling.rival not in self.stated
        ]
        best = max(allowed, key=lambda fit: fit.rows)
        if not best.rows or best.stray is not None or len(found.units) > 1:
            self._explain_text(name, found, best)
            return None
        rival = found.fits.get(best.spelling.rival or "")
        if rival and rival in allowed and rival.rows == best.rows and best.disputed:
            best = self._settle(name, best, rival)
        if best.spelling.name == "comma" and self.delimiter == "," and "comma" not in self.stated:
            self.notify(f'Column "{name}" is read as numbers with a decimal comma.')
        if found.like_serial_days and _DATE_HEADING.search(name):
            self.notify(
                f'Column "{name}" may hold a spreadsheet\'s day numbers. They are read as whole '
                "numbers, which are not binned unless --bins names them."
            )
        if found.missing_example:
            self.notify(
                f'Column "{name}" has {counted(found.missing_rows, "cell")} such as '
                f"{quoted(found.missing_example)}, read as NULL."
            )
        return best

    def _settle(self, name: str, first: Fit, second: Fit) -> Fit:
        """Choose between two readings of the same cells, by the rest of the file."""
        proven = [fit for fit in (first, second) if fit.spelling.name in self.proven]
        if len(proven) == 1:
            return proven[0]
        value = first.disputed or ""
        if first.spelling.name == "dmy":
            raise BadInput(
                f'column "{name}" has dates such as {quoted(value)}, which read day first '
                "as well as month first",
                hint="Pass --date-order dmy or --date-order mdy.",
            )
        if self.delimiter == "," or (self.delimiter != ";" and "," not in value):
            return first
        raise BadInput(
            f'column "{name}" has numbers such as {quoted(value)}, in which the mark may stand '
            "before decimals or between thousands",
            hint="Name the decimal mark: --decimal comma or --decimal point.",
        )

    def _explain_text(self, name: str, found: Survey, best: Fit) -> None:
        """Speak up about text that was probably meant to be something else."""
        strays = found.rows - best.rows
        few = strays <= max(1, _STRAY_SHARE * found.rows)
        measured = best.postgres_type not in ("bigint", "boolean")
        if best.rows <= strays or not (few or measured):
            self._point_out_lookalikes(name, found)
            return
        if best.stray is None:
            self.notify(f'Column "{name}" is read as text: it mixes {" and ".join(found.units)}.')
            return
        problem = (
            f"holds {_KINDS.get(best.spelling.name, best.postgres_type + ' values')}, "
            f"but also {counted(strays, 'cell')} such as {quoted(best.stray)}"
        )
        if few and measured and found.levels > _UNBINNED_LEVELS:
            raise BadInput(
                f'column "{name}" {problem}',
                sqlstate="22P02",
                hint="Mend the file, read such a value as NULL with --missing VALUE, "
                "or read the column as categories with --text COLUMN.",
            )
        self.notify(f'Column "{name}" is read as text: it {problem}.')

    def _point_out_lookalikes(self, name: str, found: Survey) -> None:
        seen: dict[str, str] = {}
        for label in found.labels:
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if seen.setdefault(key, label) != label:
                self.notify(
                    f'Column "{name}" has both {quoted(seen[key])} and {quoted(label)}, '
                    "which count as different values."
                )
                return
