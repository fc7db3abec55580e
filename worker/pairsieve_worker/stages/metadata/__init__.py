"""Drops rows by their columns: limits on numbers, then values, patterns and hosts."""

from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import Stage
from pairsieve_worker.stages.metadata import hosts, limits, values


def judge(judgement: Judgement) -> None:
    for rules in (limits, values, hosts):
        rules.judge(judgement)


STAGE = Stage("metadata", judge)
