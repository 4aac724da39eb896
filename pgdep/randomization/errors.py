"""The refusal of work that would take too long."""

from pgdep.errors import BadInput


class TooLargeError(BadInput):
    """The table is beyond the limit of the method asked for."""

    default_sqlstate = "54000"


def too_many_tables() -> TooLargeError:
    return TooLargeError(
        "there are too many possible tables for the exact method",
        hint="The method 'margins' samples the same distribution.",
    )
