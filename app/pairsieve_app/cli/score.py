"""`score`."""

import asyncio
from pathlib import Path
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import WEB
from pairsieve.jobs.submit import Intake
from pairsieve.schema.requests import Score, ScoreOptions
from pairsieve_app.api.scoring import Scoring
from pairsieve_app.cli.curate import quiet_settings
from pairsieve_app.embedded import stack


def score(name: str, options: ScoreOptions, server: str | None, **flags: Any) -> Score:
    try:
        image = name if name.lower().startswith(WEB) else Path(name).read_bytes()
    except OSError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from error
    if server:
        from pairsieve.client import Client

        with Client(server) as client:
            return client.score(image, options.caption, options.recipe, recaption=options.recaption)
    intake = Intake(quiet_settings(**flags), trusted=True)
    intake.recipe(options.recipe)
    with stack(intake.settings) as redis_url:
        scoring = Scoring(intake, redis_url)
        return asyncio.run(scoring.score(scoring.prepare(image, options), image))
