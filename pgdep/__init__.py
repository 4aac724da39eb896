"""Which columns predict which, measured inside PostgreSQL."""

from typing import TYPE_CHECKING

from pgdep.client import Database, connect
from pgdep.client.checking import CheckOutcome
from pgdep.client.discovery import (
    Driver,
    Edge,
    FunctionalDependency,
    StatisticsSuggestion,
    Violation,
)
from pgdep.client.measuring import BinaryRule, Cell, Dependency, PlanStep
from pgdep.client.randomization import Draw
from pgdep.client.related import Relationship
from pgdep.client.stored import Drift, Run, Share, StoredCell, StoredColumn, StoredDependency
from pgdep.errors import (
    BadInput,
    Cancelled,
    ConnectionFailed,
    Error,
    NotInstalled,
    PermissionDenied,
    VersionMismatch,
)
from pgdep.files import open_file
from pgdep.graphs import to_graphviz, to_mermaid
from pgdep.installation import install, uninstall
from pgdep.randomization.result import PermutationTest
from pgdep.report import Report
from pgdep.results import Result, Row
from pgdep.version import __version__

if TYPE_CHECKING:
    from pgdep.bins import Bins
    from pgdep.engines import Engine
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, to keep the command's start-up short.
        if name == "Bins":
            from pgdep.bins import Bins

            return Bins
        if name == "Engine":
            from pgdep.engines import Engine

            return Engine
        raise AttributeError(f"module 'pgdep' has no attribute {name!r}")


__all__ = [
    "BadInput",
    "BinaryRule",
    "Bins",
    "Cancelled",
    "Cell",
    "CheckOutcome",
    "ConnectionFailed",
    "Database",
    "Dependency",
    "Draw",
    "Drift",
    "Driver",
    "Edge",
    "Engine",
    "Error",
    "FunctionalDependency",
    "NotInstalled",
    "PermissionDenied",
    "PermutationTest",
    "PlanStep",
    "Relationship",
    "Report",
    "Result",
    "Row",
    "Run",
    "Share",
    "StatisticsSuggestion",
    "StoredCell",
    "StoredColumn",
    "StoredDependency",
    "VersionMismatch",
    "Violation",
    "__version__",
    "connect",
    "install",
    "open_file",
    "to_graphviz",
    "to_mermaid",
    "uninstall",
]
