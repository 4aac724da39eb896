"""Removes pgdep, but nothing of its users' unless told to."""

from __future__ import annotations

import re

from pgdep.bundle import Bundle
from pgdep.client.base import Client
from pgdep.errors import Error, PermissionDenied
from pgdep.installation.transaction import Target, exclusive_change, installed_version

_MOST_OBJECTS_LISTED = 20
_CREATION = re.compile(r'CREATE\s+(?:OR REPLACE\s+)?(\w+)\s+pgdep\."?(\w+)')

_EXTENSION = "SELECT extname FROM pg_extension WHERE extname = 'pgdep'"
_OWNER = """
    SELECT nspowner::regrole::text AS owner, pg_has_role(nspowner, 'USAGE') AS mine
    FROM pg_namespace WHERE nspname = 'pgdep'
"""
_DATA_TABLES = """
    SELECT oid::regclass::text AS name FROM pg_class
    WHERE relnamespace = 'pgdep'::regnamespace AND relkind = 'r'
      AND 'table ' || relname = ANY ($1::text[])
      AND relname NOT IN ('_migrations', '_stored_shares')
    ORDER BY oid
"""
# What DROP SCHEMA ... CASCADE would take besides pgdep: objects that depend on one of pgdep's or
# on a part of one (a row type, say), and objects that somebody else has put in the schema.
_USERS_OBJECTS = """
    WITH RECURSIVE in_schema AS (
        SELECT classid, objid FROM pg_depend
        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'pgdep'::regnamespace
          AND deptype = 'n'
    ), with_parts AS (
        TABLE in_schema
        UNION
        SELECT part.classid, part.objid
        FROM with_parts AS whole
        JOIN pg_depend AS part ON (part.refclassid, part.refobjid) = (whole.classid, whole.objid)
        WHERE part.deptype IN ('a', 'i')
    ), users_objects AS (
        SELECT classid, objid, objsubid FROM pg_depend
        WHERE (refclassid, refobjid) IN (TABLE with_parts)
          AND (classid, objid) NOT IN (TABLE with_parts)
        UNION
        SELECT classid, objid, 0 FROM in_schema, pg_identify_object(classid, objid, 0)
        WHERE concat(type, ' ',
                     substring(identity FROM '^pgdep[.]"?(?:_retired_[0-9]+_)?([a-z0-9_]+)'))
              <> ALL ($1::text[])
          AND (type <> 'sequence' OR objid NOT IN (SELECT objid FROM pg_depend
                                                   WHERE deptype IN ('a', 'i')))
    )
    SELECT DISTINCT
        replace(pg_describe_object(classid, objid, objsubid), 'rule _RETURN on ', '') AS name
    FROM users_objects WHERE classid <> 'pg_event_trigger'::regclass
    ORDER BY name
"""


def uninstall(
    target: Target = None,
    *,
    drop_results: bool = False,
    cascade: bool = False,
    bundle: Bundle | None = None,
) -> str | None:
    """Remove pgdep in one transaction; return the version that was there, if any.

    It refuses to delete stored results without `drop_results`, and users' objects that
    depend on pgdep, such as their views, without `cascade`.
    """
    own_objects = _created_objects(bundle or Bundle())
    with (
        exclusive_change(target) as db,
        db.settings(
            search_path="pg_catalog, pg_temp",
            client_min_messages="warning",
            # A policy must not hide the rows that are about to be lost.
            row_security="off",
        ),
    ):
        if (version := installed_version(db)) is None:
            return None
        _check_removable(db)
        if not drop_results:
            _check_no_results(db, own_objects)
        if not cascade:
            _check_no_users_objects(db, own_objects)
        db.query("DROP SCHEMA pgdep CASCADE")
    return version


def _created_objects(bundle: Bundle) -> list[str]:
    """Each object's kind, as pg_identify_object words it, and its name."""
    return [
        f"{'type' if kind == 'DOMAIN' else kind.lower()} {name}"
        for kind, name in _CREATION.findall(bundle.statements())
    ]


def _check_removable(db: Client) -> None:
    if db.query(_EXTENSION):
        raise Error(
            "pgdep is installed here as an extension",
            hint="Run DROP EXTENSION pgdep, which also deletes the stored results.",
            sqlstate="55000",
        )
    [schema] = db.query(_OWNER)
    if not schema["mine"]:
        raise PermissionDenied(
            f"the schema pgdep belongs to role {schema['owner']}",
            hint="Connect as that role to uninstall.",
        )


def _check_no_results(db: Client, own_objects: list[str]) -> None:
    # Waits for a refresh that is under way, and keeps a new one out.
    db.query("LOCK TABLE pgdep._new_runs")
    for table in db.query(_DATA_TABLES, [own_objects]):
        if db.query(f"SELECT true FROM {table['name']} LIMIT 1"):
            raise Error(
                "pgdep holds stored results, which uninstalling would delete",
                hint="Keep a copy with `pg_dump`, then pass",
                options=[{"drop_results": True}],
                sqlstate="2BP01",
            )


def _check_no_users_objects(db: Client, own_objects: list[str]) -> None:
    if names := [row["name"] for row in db.query(_USERS_OBJECTS, [own_objects])]:
        unlisted = len(names) - _MOST_OBJECTS_LISTED
        raise Error(
            "other objects depend on pgdep, and uninstalling would drop them",
            detail="; ".join(names[:_MOST_OBJECTS_LISTED])
            + (f"; and {unlisted} more" if unlisted > 0 else ""),
            hint="Change or drop them first, or pass",
            options=[{"cascade": True}],
            sqlstate="2BP01",
        )
