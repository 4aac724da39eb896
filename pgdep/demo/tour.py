"""What the demo shows: each stop is a question, the command that answers it and a reading."""

from __future__ import annotations

from typing import NamedTuple


class Stop(NamedTuple):
    """One question about the shop."""

    question: str
    command: str
    reading: str


TOUR = (
    Stop(
        "Which columns of a shop's orders predict which?",
        "scan orders --limit 5",
        "A product all but gives its category, while a category leaves three products open.",
    ),
    Stop(
        "What drives churn?",
        "drivers orders churn --columns region,late,carrier,star_sign",
        "The region and late deliveries do. The carrier adds nothing once lateness is known.",
    ),
    Stop(
        "The star sign is random. Is its link to churn real?",
        "related customers star_sign orders churn",
        "naive_p takes each order for new evidence, and is fooled. p_value counts customers.",
    ),
    Stop(
        "Why does churn rise when freight takes over from the post?",
        "explain-change orders churn \"carrier='post'\" \"carrier='freight'\" --exclude carrier",
        "More orders come late, and late orders churn more.",
    ),
    Stop(
        "What is in this database that its constraints do not say?",
        "explore public",
        "The orders copy two columns from their customers, and a few of them are misfiled.",
    ),
    Stop(
        "Which rows are wrong?",
        "violations orders product category --limit 3",
        "Each has another category than nearly all orders of its product.",
    ),
)
