"""Which columns predict which, measured inside PostgreSQL."""

import inspect as _inspect
import typing as _typing

from pgdep.client.sources import Query as Query
from pgdep.connecting import connect as connect
from pgdep.database import Database as Database
from pgdep.errors import BadInput as BadInput
from pgdep.errors import Cancelled as Cancelled
from pgdep.errors import ConnectionFailed as ConnectionFailed
from pgdep.errors import Error as Error
from pgdep.errors import NotInstalled as NotInstalled
from pgdep.errors import PermissionDenied as PermissionDenied
from pgdep.errors import VersionMismatch as VersionMismatch
from pgdep.graphs import to_graphviz as to_graphviz
from pgdep.graphs import to_mermaid as to_mermaid
from pgdep.installation import install as install
from pgdep.installation import uninstall as uninstall
from pgdep.local_database import LocalDatabase as LocalDatabase
from pgdep.local_database import local as local
from pgdep.local_database import open_file as open_file
from pgdep.randomization.result import PermutationTest as PermutationTest
from pgdep.report import Report as Report
from pgdep.results import Result as Result
from pgdep.results import Row as Row
from pgdep.rows.change import Change as Change
from pgdep.rows.change import Contribution as Contribution
from pgdep.rows.change import StoredChange as StoredChange
from pgdep.rows.checks import CheckOutcome as CheckOutcome
from pgdep.rows.checks import Offender as Offender
from pgdep.rows.drivers import Driver as Driver
from pgdep.rows.drivers import Segment as Segment
from pgdep.rows.exploring import Finding as Finding
from pgdep.rows.measuring import BinaryRule as BinaryRule
from pgdep.rows.measuring import Cell as Cell
from pgdep.rows.measuring import Dependency as Dependency
from pgdep.rows.measuring import DescribedColumn as DescribedColumn
from pgdep.rows.measuring import PlanStep as PlanStep
from pgdep.rows.network import Edge as Edge
from pgdep.rows.planner import StatisticsSuggestion as StatisticsSuggestion
from pgdep.rows.randomization import Draw as Draw
from pgdep.rows.related import Relationship as Relationship
from pgdep.rows.rules import FunctionalDependency as FunctionalDependency
from pgdep.rows.rules import Violation as Violation
from pgdep.rows.stored import Drift as Drift
from pgdep.rows.stored import Run as Run
from pgdep.rows.stored import Share as Share
from pgdep.rows.stored import StoredCell as StoredCell
from pgdep.rows.stored import StoredColumn as StoredColumn
from pgdep.rows.stored import StoredDependency as StoredDependency
from pgdep.version import __version__ as __version__

if _typing.TYPE_CHECKING:
    from pgdep.bins import Bins as Bins
    from pgdep.engines import Engine as Engine
else:
    __all__ = [name for name, it in vars().items() if name[0] != "_" and not _inspect.ismodule(it)]
    __all__ += ["Bins", "Engine", "__version__"]

    def __getattr__(name: str) -> object:
        # Imported on first use, to keep the command's start-up short.
        if name == "Bins":
            from pgdep.bins import Bins

            return Bins
        if name == "Engine":
            from pgdep.engines import Engine

            return Engine
        raise AttributeError(f"module 'pgdep' has no attribute {name!r}")
