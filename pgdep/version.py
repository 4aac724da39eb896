"""The release number, shared by the client and the SQL that it installs."""

__version__ = "0.2.0"

#: Releases from which `ALTER EXTENSION pgdep UPDATE` can start.
EARLIER_VERSIONS: tuple[str, ...] = ("0.1.0", "0.1.1")
