"""A training run in words."""

from .._base.numbers import share_text
from .._storage.results import TrainRecord


def run_headline(record: TrainRecord) -> str:
    return f"Measured gap {record.gap:.4f}, which is no guarantee. Pool: {record.pool}."


def run_rows(record: TrainRecord) -> list[tuple[str, str]]:
    rows = [
        ("Margin loss on the training triples", share_text(record.margin_loss)),
        ("Error on training and unseen triples", share_text(record.full_loss)),
        ("Error on the unseen triples", share_text(record.unseen_error)),
    ]
    if record.epochs:
        rows.append(("Epochs", f"{record.epochs:,} of {record.seconds_per_epoch:.3g} s"))
    return rows
