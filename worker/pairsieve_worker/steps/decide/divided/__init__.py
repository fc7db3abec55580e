"""Decides a large job in tasks that each hold a part of it. docs/architecture.md has the order of these steps."""

from pairsieve_worker.steps.decide.divided.dealing import deal
from pairsieve_worker.steps.decide.divided.gathering import gather, publish
from pairsieve_worker.steps.decide.divided.judging import judge
from pairsieve_worker.steps.decide.divided.linking import link
from pairsieve_worker.steps.decide.divided.placeholders import placeholders
from pairsieve_worker.steps.decide.divided.rounds import proceed
from pairsieve_worker.steps.decide.divided.searching import search, spread
from pairsieve_worker.steps.decide.divided.surveying import agree, survey

DIVIDED_STEPS = (survey, agree, placeholders, spread, search, link, deal, judge, gather, publish, proceed)
