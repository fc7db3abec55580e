"""Writes new captions, checks them, and drops the pairs that are left with no usable one."""

from worker.stage import Stage
from worker.stages.recaption.checking import ANSWER
from worker.stages.recaption.measuring import measures
from worker.stages.recaption.ruling import judge, rule, training_text, worth_writing

STAGE = Stage("recaption", judge, measures)

__all__ = ["ANSWER", "STAGE", "judge", "measures", "rule", "training_text", "worth_writing"]
