"""Which columns predict which, measured inside PostgreSQL."""

from typing import TYPE_CHECKING

from pgdep.client import Database, connect
from pgdep.client.measuring import BinaryRule, Cell, Dependency, PlanStep
from pgdep.client.randomization import Draw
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
from pgdep.installation import install, uninstall
from pgdep.randomization.result import PermutationTest
from pgdep.results import Result, Row
from pgdep.version import __version__

if TYPE_CHECKING:
    from pgdep.bins import Bins
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, to keep the command's start-up short.
        if name == "Bins":
            from pgdep.bins import Bins

            return Bins
        raise AttributeError(f"module 'pgdep' has no attribute {name!r}")


__all__ = [
    "BadInput",
    "BinaryRule",
    "Bins",
    "Cancelled",
    "Cell",
    "ConnectionFailed",
    "Database",
    "Dependency",
    "Draw",
    "Error",
    "NotInstalled",
    "PermissionDenied",
    "PermutationTest",
    "PlanStep",
    "Result",
    "Row",
    "VersionMismatch",
    "__version__",
    "connect",
    "install",
    "open_file",
    "uninstall",
]
