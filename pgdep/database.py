"""`Database`: one class, composed of a part for each topic."""

from pgdep.checks.checking import Checking
from pgdep.client.change import Changes
from pgdep.client.drivers import Drivers
from pgdep.client.exploring import Exploring
from pgdep.client.measuring import Measuring
from pgdep.client.network import Network
from pgdep.client.planner import Planner
from pgdep.client.randomization import Randomization
from pgdep.client.related import Related
from pgdep.client.rules import Rules
from pgdep.client.stored import Stored
from pgdep.report.reading import Reporting


# A topic stands before those that it builds on.
class Database(
    Reporting,
    Checking,
    Changes,
    Drivers,
    Rules,
    Network,
    Planner,
    Related,
    Exploring,
    Randomization,
    Stored,
    Measuring,
):
    """A PostgreSQL database in which pgdep is installed. `pgdep.connect` makes one."""
