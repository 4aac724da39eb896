"""Chooses each column's type, and refuses to guess where that would change a result."""

from __future__ import annotations

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

from duckdb import DuckDBPyConnection

from pgdep.errors import BadInput
from pgdep.figures import counted
from pgdep.files.reading import Column, FileOptions, Notify, quoted
from pgdep.files.survey import MOST_MARKERS, Fit, Survey, survey
from pgdep.remedies import worded

_STRAY_SHARE = 0.05
# Up to here no column is binned, so text gives the same measures as numbers do.
_UNBINNED_LEVELS = 20
_DATE_HEADING = re.compile(r"(?i)date|datum|fecha|(\b|_)(day|at|on)$")
_KINDS = {"float8": "numbers", "timestamp": "dates", "time": "times", "boolean": "truth values"}
_TWO_WAYS = "which can be read in two ways"


def typed_columns(
    duck: DuckDBPyConnection,
    names: Mapping[str, str],
    delimiter: str,
    options: FileOptions,
    notify: Notify,
) -> list[Column]:
    """The columns that the fields of the table `cells` make."""
    as_text = _several(options.get("text"))
    if unknown := [name for name in as_text if name not in names.values()]:
        raise BadInput(
            f"{quoted(unknown[0])} is to be read as text, but is not a column of the file",
            sqlstate="42703",
            hint=f"Its columns are {quoted(', '.join(names.values()), 600)}.",
        )
    if missing := [value.strip() for value in _several(options.get("missing"))]:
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
    if chooser.doubts:
        raise BadInput(
            "; ".join(chooser.doubts),
            hint="Say how the file writes them",
            options=[dict(choice) for choice in itertools.product(*chooser.choices.values())],
        )
    return [_column(field, name, fits.get(field)) for field, name in names.items()]


def _several(values: str | Sequence[str] | None) -> Sequence[str]:
    return [values] if isinstance(values, str) else values or ()


def _column(field: str, name: str, fit: Fit | None) -> Column:
    if fit is None:
        return Column(name, "text", field)
    # A macro takes long to plan, which tells in a wide file.
    value = field if fit.is_plain else f"{fit.spelling.macro}({field})"
    return Column(name, fit.postgres_type, f"try_cast({value} AS {fit.postgres_type})")


def _proven(surveys: Iterable[Survey]) -> set[str]:
    """The spellings that read some whole column which their rivals cannot."""
    return {
        name
        for found in surveys
        for name, fit in found.fits.items()
        if _reads_column(fit) and fit.rows > found.fits[fit.spelling.rival or name].rows
        if not any(found.suffixes)
    }


def _reads_column(fit: Fit) -> bool:
    """Whether the cells that a spelling cannot read, if any, stand for missing values."""
    is_whole = fit.postgres_type in ("bigint", "boolean")
    if not fit.rows or (fit.has_code and is_whole):
        return False
    if fit.levels > _UNBINNED_LEVELS:
        are_rare = fit.stray_rows <= _STRAY_SHARE * fit.rows
        return len(fit.strays) <= MOST_MARKERS or (are_rare and not is_whole)
    # Among a few values, "5+" is one more category, and so are J, Q and K.
    most = 1 if is_whole else min(MOST_MARKERS, fit.levels)
    return len(fit.strays) <= most and not re.search("[1-9]", "".join(fit.strays))


def _strays(fit: Fit) -> str:
    return f"{counted(fit.stray_rows, 'cell')} such as {', '.join(map(quoted, fit.strays[:3]))}"


@dataclasses.dataclass(frozen=True)
class _Chooser:
    delimiter: str
    stated: Collection[str | None]
    proven: Collection[str]
    notify: Notify
    #: What only the user can settle, and the options that would.
    doubts: list[str] = dataclasses.field(default_factory=list)
    choices: dict[str, list[tuple[str, str]]] = dataclasses.field(default_factory=dict)

    def fit(self, name: str, found: Survey) -> Fit | None:
        """The reading of a column; None keeps it as text."""
        allowed = [
            fit
            for fit in found.fits.values()
            if not fit.spelling.rival or fit.spelling.rival not in self.stated
        ]
        best = max(allowed, key=lambda fit: fit.rows)
        is_number = best.spelling.postgres_type == "float8"
        mixed = [it for it in (found.symbols, found.suffixes) if is_number and len(it) > 1]
        are_names = is_number and any(found.suffixes) and best.levels <= _UNBINNED_LEVELS
        if mixed or are_names or not _reads_column(best):
            self._explain_text(name, found, best, mixed[0] if mixed else ())
            return None
        rival = found.fits.get(best.spelling.rival or "")
        if rival and rival in allowed and rival.rows == best.rows and best.disputed:
            best = self._settle(name, best, rival)
        if best.spelling.name == "comma" and self.delimiter == "," and "comma" not in self.stated:
            self.notify(f'Column "{name}" is read as numbers with a decimal comma.')
        if is_number and any(found.suffixes):
            self.notify(f'Column "{name}" is read as numbers of {quoted(found.suffixes[0])}.')
        if found.like_serial_days and _DATE_HEADING.search(name):
            self.notify(f'Column "{name}" may hold a spreadsheet\'s day numbers, read as numbers.')
        if best.strays:
            remark = f'Column "{name}" has {_strays(best)}, read as NULL. To keep them'
            self.notify(worded(remark, [{"text": name}]))
        return best

    def _settle(self, name: str, first: Fit, second: Fit) -> Fit:
        """Choose between two readings of the same cells, by the rest of the file."""
        proven = [fit for fit in (first, second) if fit.spelling.name in self.proven]
        if len(proven) == 1:
            return proven[0]
        value, is_date = first.disputed or "", first.spelling.name == "dmy"
        option = "date_order" if is_date else "decimal"
        if is_date and first.is_monthly != second.is_monthly:
            monthly, other = (first, second) if first.is_monthly else (second, first)
            remark = f'Column "{name}" is read as one date a month. The other order sorts alike'
            self.notify(worded(remark, [{option: other.spelling.name}]))
            return monthly
        if is_date or (self.delimiter != "," and (self.delimiter == ";" or "," in value)):
            kind = _KINDS[first.spelling.postgres_type]
            self.doubts.append(f'column "{name}" has {kind} such as {quoted(value)}, {_TWO_WAYS}')
            self.choices[option] = [(option, fit.spelling.name) for fit in (first, second)]
        return first

    def _explain_text(self, name: str, found: Survey, best: Fit, units: Sequence[str]) -> None:
        """Speak up about text that was probably meant to be something else."""
        is_binnable = best.levels > _UNBINNED_LEVELS
        if best.rows <= best.stray_rows or (any(found.suffixes) and not is_binnable):
            self._point_out_lookalikes(name, found)
        elif units:
            mixture = " and ".join(unit or "bare numbers" for unit in units[:2])
            self.notify(f'Column "{name}" is read as text: it mixes {mixture}.')
        else:
            kind = _KINDS[best.spelling.postgres_type]
            self.notify(
                f'Column "{name}" is read as text: it holds {kind}, but also {_strays(best)}.'
            )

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
