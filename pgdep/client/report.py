"""The HTML report."""

from __future__ import annotations

from typing import Unpack

from pgdep.client.arguments import Names, RowOptions
from pgdep.client.base import Client, Progress
from pgdep.client.measuring import Dependency
from pgdep.overview import Overview
from pgdep.report import Report
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.results import Result


class Reporting(Client):
    """The HTML report."""

    def report(
        self,
        source: str,
        *,
        columns: Names | None = None,
        unit: Names | None = None,
        progress: Progress | None = None,
        **options: Unpack[RowOptions],
    ) -> Report:
        """One page about a table, read under one snapshot."""
        from pgdep.report.page import render

        chosen = {"columns": columns, "unit": unit, **options}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        records = self.select(
            "(measured).*, counts", "_report_scan", {"source": source, **chosen}, progress
        )
        tables = {
            (record["x"], record["y"]): CountTable.from_json(record["counts"])
            for record in records
            if record["counts"]
        }
        overview = Overview(Result.from_records(Dependency, records))
        return render(Contents(source, chosen, overview, tables))
