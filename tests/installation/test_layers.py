"""Calls in sql/ go one way: down the numbered folders, and only the report calls a feature."""

import shutil
from graphlib import CycleError

import pytest

from pgdep.bundle import Bundle

FEATURES, REPORT = "7_features", "9_report"


def wrong_calls(bundle):
    for path, used in bundle.needs().items():
        _, folder, feature, *_ = path.split("/")
        for name, home in used.items():
            _, home_folder, home_feature, *_ = home.split("/")
            is_other_feature = home_folder == FEATURES and (folder, feature) != (
                home_folder,
                home_feature,
            )
            if home_folder > folder or (is_other_feature and folder != REPORT):
                yield f"{path} uses {name} of {home}"


def with_files(folder, files):
    for part in ("sql", "migrations"):
        shutil.copytree(Bundle().root / part, folder / part)
    for path, text in files.items():
        (folder / "sql" / path).write_text(text, encoding="utf-8")
    return Bundle(folder)


def test_no_call_goes_into_a_later_folder_or_another_feature():
    assert list(wrong_calls(Bundle())) == []


@pytest.mark.parametrize("path", ["2_math/planted.sql", "7_features/planted.sql"])
def test_a_wrong_call_is_found(path, tmp_path):
    bundle = with_files(tmp_path, {path: "SELECT pgdep.tau('t', 'x', 'y');"})
    assert list(wrong_calls(bundle)) == [f"sql/{path} uses tau of sql/7_features/tau.sql"]


def test_a_cycle_of_files_cannot_be_bundled(tmp_path):
    files = {
        f"1_base/{name}.sql": f"CREATE FUNCTION pgdep._{name}() RETURN pgdep._{other}();"
        for name, other in (("hen", "egg"), ("egg", "hen"))
    }
    with pytest.raises(CycleError):
        with_files(tmp_path, files).statements()
