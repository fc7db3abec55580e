"""Limits and minimums on the numbers in the input's own columns."""

import numpy as np

from pairsieve_worker.engine.judgement import Judgement


def judge(judgement: Judgement) -> None:
    options = judgement.recipe.metadata
    for limits, is_minimum in [(options.limits, False), (options.minimums, True)]:
        for name, limit in limits.items():
            if limit is not None and judgement.sheet.extra(name):
                _judge_column(judgement, name, limit, is_minimum)


def flagged_unsafe(judgement: Judgement) -> np.ndarray:
    """The rows that an NSFW column flags, whether or not they reached this stage."""
    flagged = np.zeros(len(judgement.sheet), bool)
    for name, limit in judgement.recipe.metadata.nsfw_limits.items():
        if judgement.sheet.extra(name):
            flagged |= judgement.input_numbers(name).values >= limit
    return flagged


def _judge_column(judgement: Judgement, name: str, limit: float, is_minimum: bool) -> None:
    numbers = judgement.input_numbers(name)
    readings = np.stack([numbers.values, numbers.or_else])
    if name.lower() in map(str.lower, judgement.recipe.metadata.unscored):
        readings[readings == -1] = np.nan
    judgement.unscored[name] = int((np.isnan(readings[0]) & ~numbers.unreadable & judgement.reached["metadata"]).sum())
    one, other = readings < limit if is_minimum else readings >= limit  # whether each reading fails

    def stated(row: int) -> str:
        return f"{name} is {' or '.join(f'{value:g}' for value in np.unique(readings[:, row]))}"

    # Letting it pass would turn a safety limit off in silence.
    judgement.drop("not_a_number", numbers.unreadable, f"{name} is not a number, so its limit cannot be checked.")
    if is_minimum:
        judgement.drop("under_minimum", one & other, lambda row: f"{stated(row)}, under {limit:g}.")
    else:
        judgement.drop("over_limit", one & other, lambda row: f"{stated(row)}; the limit is {limit:g}.")
    if judgement.whole:  # until then, another chunk may show what is meant
        cause = "its column does not show whether the mark is for decimals or thousands"
        fix = "Write the column without thousands separators and with decimal points."
        judgement.drop("ambiguous_number", one | other, lambda row: f"{stated(row)}: {cause}. {fix}")
