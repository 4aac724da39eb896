"""The release number, shared by the client and the SQL that it installs."""

__version__ = "0.1.0"
