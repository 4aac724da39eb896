import pgdep


def test_an_ordinary_role_installs_and_may_repeat_it(empty_dsn):
    assert pgdep.install(empty_dsn) is None
    assert pgdep.install(empty_dsn) == pgdep.__version__


def test_another_ordinary_role_can_use_it(db):
    assert db.version() == pgdep.__version__
