"""A released migration never changes: an upgrade refuses a database whose checksums differ."""

RELEASED = {
    "0001_ledger.sql": "1bacab19959eba6d7de84450fea1d0930bdba50d4f436c021cff411650147e3b",
    "0002_result_types.sql": "ba4a1d9bf18e04ea7b4d16af666197fc6cfb08139b362dd4628821bcfa953522",
    "0003_draws.sql": "46df9d3d0d0078f5dc1de4bf11b5c4d7ff890717c9b949248a04f6c4bfe72492",
    "0004_relationships.sql": "59e75ac6f40c8622d60d6901a4c7446aee05c3d2734d5d0f8dcce0218ebaf9c9",
    "0005_discovery.sql": "97917e76cc215f4e6892163c994f5577c7e0f33327205353071485900010de1d",
    "0006_stored_runs.sql": "ccd141e0a1b3a52aa777e57f19bf808da71e800517a7b848acd92a62a63323ad",
}


def test_released_migrations_are_as_they_were(admin):
    installed = dict(admin.execute("SELECT name, sha256 FROM pgdep._migrations"))
    assert {name: installed.get(name) for name in RELEASED} == RELEASED
