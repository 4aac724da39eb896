"""Puts pgdep's SQL into a database, and takes it out."""

from pgdep.installation.installing import install
from pgdep.installation.uninstalling import uninstall

__all__ = ["install", "uninstall"]
