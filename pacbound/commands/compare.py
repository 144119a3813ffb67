"""The `compare` command: say which of two models is better.

It uses either labels on the triples where the two disagree, or both models' ranks.
"""

from typing import Annotated, Any

import typer

from ..auditing.comparing import compare_answers
from ..claims.ranks import METRICS
from ..cli.delivery import OUTPUTS, Delivery
from ..cli.flags import Given, command_line
from ..core.graph import Data
from ..core.options import CompareOptions
from ..files.draw_files import pool_from
from ..ranking.comparing import compare_ranks
from ..readers.read_options import ReadOptions
from ..results.result import Result


def compare(first: Data | Result, second: Data | Result, **options: Any) -> Result:
    """Say which of two models is better, with limits on the difference.

    Args:
        first: A table of scores or a list of accepted triples, as given to `sample`. Or a
            result of `rank`, or a table of ranks.
        second: The same for the other model.
        **options: `draw` is the record that `sample(first, against=second)` wrote, and `sheets`
            are its filled sheets if they have moved. The rule is the draw's, but a
            `second_threshold` must be repeated. `ranks=True` says that the tables hold ranks. They
            take a `delta`, and need `assume_uniform` and `assume_fixed_filter`, which are assumed
            and not checked. `tries` divides delta among several pairs of models.

    Returns:
        The limits, and the better model if they show one.

    Examples:
        >>> first = [(f"e{i}", "treats", "flu") for i in range(200)]
        >>> drawn = pacbound.sample(first, 20, against=first[:100], all_accepted=True)
        >>> text = drawn.sheet.read_text("utf-8").replace(",,1", ",yes,1")
        >>> _ = drawn.sheet.write_text(text, "utf-8")
        >>> pacbound.compare(first, first[:100], draw=drawn.record).better
        'first'
    """
    chosen = CompareOptions.of(options)
    if chosen.ranks or isinstance(first, Result) or isinstance(second, Result):
        return compare_ranks((first, second), chosen, ReadOptions())
    return compare_answers(pool_from(first, chosen.draw), pool_from(second, chosen.draw), chosen)


@command_line(
    "compare old.csv new.csv --draw sample.draw.json",
    "draw second_threshold ranks assume_uniform assume_fixed_filter require out as_json",
    options=CompareOptions,
    outputs=OUTPUTS,
    reading=ReadOptions,
)
def compare_command(
    options: Given,
    outputs: Given,
    reading: Given,
    first: Annotated[
        str, typer.Argument(help="The first model's scores, accepted triples or ranks.")
    ],
    second: Annotated[
        str, typer.Argument(help="The second model's scores, accepted triples or ranks.")
    ],
) -> None:
    """Say which of two models is better, from labels on their disagreements or from their ranks."""
    chosen = CompareOptions.of(options)
    delivery = Delivery.checked(outputs, METRICS if chosen.ranks else ["difference"])
    if chosen.ranks:
        found = compare_ranks((first, second), chosen, ReadOptions.of(reading))
    else:
        one, other = (pool_from(file, chosen.draw, **reading) for file in (first, second))
        found = compare_answers(one, other, chosen)
    delivery.deliver(found)
