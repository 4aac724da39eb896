"""The bins language: rules that turn a column's values into levels, as JSON or as SQL."""

from pgdep.bins.errors import BinsError
from pgdep.bins.rules import STYLES
from pgdep.bins.spec import Bins, to_json

__all__ = ["STYLES", "Bins", "BinsError", "to_json"]
