"""Typed rows and the sequence that holds them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

from pgdep import display
from pgdep.errors import Error

if TYPE_CHECKING:
    import pandas
    import polars


@dataclasses.dataclass(frozen=True, repr=False)
class Row:
    """One row of a result. Subclasses are frozen dataclasses with a field per column.

    A column named by a Python keyword gets a trailing underscore as an attribute only.
    """

    #: The columns of a table for people; all of them when empty.
    leading: ClassVar[tuple[str, ...]] = ()
    #: Leading columns to give up, in this order, when the terminal is too narrow.
    spare: ClassVar[tuple[str, ...]] = ()
    #: What a row shown alone adds to the leading columns; all the others when empty.
    details: ClassVar[tuple[str, ...]] = ()
    #: The remarks of the column `note` as data: a `code`, `values`, `text` and perhaps `options`.
    notes: list[dict[str, Any]] | None = dataclasses.field(
        default=None, repr=False, compare=False, kw_only=True
    )

    @classmethod
    def attributes(cls) -> dict[str, str]:
        """Each column's name with its attribute's. Fields with `repr=False` are no columns."""
        names = (field.name for field in dataclasses.fields(cls) if field.repr)
        return {name.removesuffix("_"): name for name in names}

    def to_dict(self) -> dict[str, Any]:
        """The row's values by column name."""
        return {column: getattr(self, name) for column, name in self.attributes().items()}

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame of one row."""
        return Result(type(self), [self]).to_pandas()

    def to_polars(self) -> polars.DataFrame:
        """A Polars data frame of one row."""
        return Result(type(self), [self]).to_polars()

    def view(self) -> display.View:
        """The row as people read it: one column a line."""
        shown = (*self.leading, *self.details) if self.details else tuple(self.attributes())
        return display.of_record(with_notes(self), shown)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.attributes().values())
        return f"{type(self).__name__}({values})"

    def __str__(self) -> str:
        return self.view().text()

    def _repr_html_(self) -> str:
        return self.view().html()


def with_notes(row: Row) -> dict[str, Any]:
    """A row as SQL has it, where `notes` is a column."""
    return {**row.to_dict(), "notes": row.notes}


R = TypeVar("R", bound=Row)


class Result(Sequence[R], Generic[R]):
    """An immutable sequence of rows that prints as a table."""

    def __init__(self, row_type: type[R], rows: Iterable[R]) -> None:
        self.row_type = row_type
        self._rows = tuple(rows)

    @classmethod
    def from_records(cls, row_type: type[R], records: Iterable[Mapping[str, Any]]) -> Result[R]:
        """Build rows from mappings of column name to value; other keys are ignored."""
        columns = {**row_type.attributes(), "notes": "notes"}.items()
        return Result(
            row_type,
            (
                row_type(**{name: record[column] for column, name in columns if column in record})
                for record in records
            ),
        )

    @overload
    def __getitem__(self, index: int) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> R | Self:
        if isinstance(index, slice):
            return type(self)(self.row_type, self._rows[index])
        return self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[R]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Result | list | tuple):
            return self._rows == tuple(other)
        return NotImplemented

    def one(self) -> R:
        """The only row."""
        if len(self) != 1:
            raise Error(f"expected one row, got {len(self)}", sqlstate="21000")
        return self._rows[0]

    def to_dicts(self) -> list[dict[str, Any]]:
        """Every row's values by column name."""
        columns = self.row_type.attributes().items()
        return [{column: getattr(row, name) for column, name in columns} for row in self]

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame with every row and column."""
        with _needing("pandas"):
            import pandas
        return pandas.DataFrame(self.to_dicts(), columns=list(self.row_type.attributes()))

    def to_polars(self) -> polars.DataFrame:
        """A Polars data frame with every row and column."""
        with _needing("polars"):
            import polars
        attributes = self.row_type.attributes().items()
        columns = {column: [getattr(row, name) for row in self] for column, name in attributes}
        # Not strict, since whole numbers and fractions may share a column.
        return polars.DataFrame(columns, strict=False)

    def view(self, limit: int | None = display.DEFAULT_ROWS, how: str = "") -> display.View:
        """The first rows as people read them; `how` says how to see the rest."""
        kind = self.row_type
        shown = [with_notes(row) for row in self[:limit]]
        view = display.of_records(shown, kind.leading or tuple(kind.attributes()), kind.spare)
        if not self:
            view.footer.append("No rows.")
        elif len(shown) < len(self):
            how = how or "Slice the result, or call to_pandas(), for the rest."
            view.footer.append(f"First {len(shown):,} of {len(self):,} rows. {how}")
        return view

    def __repr__(self) -> str:
        return self.view().text()

    def _repr_html_(self) -> str:
        return self.view().html()


@contextmanager
def _needing(package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Error(
            f"to_{package}() needs {package}", hint=f"Run `pip install {package}`."
        ) from error
