"""Reads text files, spreadsheets, Parquet files and data frames, for a private server."""

import os
import re

_FILE_NAME = re.compile(r"\.(csv|tsv|tab|txt|gz|parquet|xls[xmb]?|ods|zip)$", re.IGNORECASE)


def is_file_name(source: str) -> bool:
    """Whether a source names a file rather than a table."""
    looks_like_path = os.sep in source or "." in source
    return bool(_FILE_NAME.search(source)) or (looks_like_path and os.access(source, os.F_OK))
