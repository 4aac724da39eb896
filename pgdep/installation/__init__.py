"""Puts pgdep's SQL into a database, and takes it out."""

from pgdep.installation.installing import install

__all__ = ["install"]
