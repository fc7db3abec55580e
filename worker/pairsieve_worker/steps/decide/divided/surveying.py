"""Each part is judged pair by pair and says what it has seen, until all parts agree on what the whole job shows."""

import uuid

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from pairsieve.sources.extras import combine
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup.holdings import Holdings
from pairsieve_worker.dedup.matching import is_loaded
from pairsieve_worker.engine.consensus import Consensus, Cut
from pairsieve_worker.engine.decided import WITH_COPIES, marked
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.stage import fingerprint_of
from pairsieve_worker.engine.stored import Notes, distinct_notes
from pairsieve_worker.steps.decide.completeness import Gaps, ask_for_measurements, check_basis, judge_and_find_gaps
from pairsieve_worker.steps.decide.divided.parts import Part
from pairsieve_worker.steps.decide.divided.rounds import ROUNDS, Round, Schema, file_name
from pairsieve_worker.steps.decide.divided.searching import plan_search
from pairsieve_worker.steps.decide.divided.stored_search import StoredSearch
from pairsieve_worker.steps.decide.sheets import caption_files, read_chunks
from pairsieve_worker.steps.resources import Resources
from pairsieve_worker.steps.task import Outcome, Task


class Survey(BaseModel):
    gaps: Gaps
    notes: list[Notes]
    columns: Schema
    signs: dict[str, frozenset[str]]
    open_cut: tuple[str, float] | None  # its stage and `keep_top`
    is_searched: bool  # the stored search went through all rows that reach dedup


def begin(task: Task, parts: list[Part], asked_for: str) -> Outcome:
    task.checkpoint(now=True)
    task.scratch.remove(ROUNDS)
    compares_images = task.spec.recipe.dedup.compares_images
    state = Round(
        token=uuid.uuid4().hex[:16],
        parts=parts,
        compares_images=compares_images,
        asked_for=asked_for,
        seen=Holdings(task.ledger).version,
        search=StoredSearch.latest(task.ledger, parts) if compares_images else None,
    )
    return _survey_all(task, state)


def _survey_all(task: Task, state: Round) -> Outcome:
    state.write(task, "begun")
    return state.fan_out("survey")


def survey(task: Task, _resources: Resources, part: str, token: str) -> Outcome:
    state, recipe = Round.read(task, token, "begun"), task.spec.recipe
    folder, read = state.folder(task), read_chunks(task.ledger, state.parts[int(part)].chunks, state.columns)
    judgement = Judgement(sheet := read.sheet, recipe, consensus=state.consensus)
    gaps, cut = judge_and_find_gaps(judgement, read, state.missed), judgement.open_cut
    # A decision that drops a pair drops its copies, so these are looked for even once the pair is out.
    reaching = judgement.alive | (marked(sheet, WITH_COPIES) & sheet.equals("load_status", "ok"))
    flags, is_searched = {"reaches_dedup": reaching}, False
    if recipe.dedup.compares_images:
        loaded, hashes = is_loaded(judgement), np.zeros(len(sheet), np.uint64)
        hashes[loaded] = RowReader.of(sheet.select(["phash"])).hashes(np.flatnonzero(loaded), "phash").ravel()
        flags["phash"] = pa.array(hashes, mask=~loaded)
    if state.search:
        searched = StoredSearch(task.ledger, state.search).rows(int(part))["row"]
        is_searched = bool(np.isin(sheet.column("row").filter(reaching), searched).all())
    if cut:
        folder.write_table(file_name("scores", part, "parquet"), pa.table({"score": cut.scores}))
    folder.write_table(file_name("flags", part, "parquet"), pa.table(flags))
    seen = Survey(
        gaps=gaps,
        notes=read.notes,
        columns=read.schema,
        signs=judgement.signs,
        open_cut=cut and (cut.stage, cut.keep_top),
        is_searched=is_searched,
    )
    folder.write_json(file_name("surveys", part, "json"), seen.model_dump(mode="json"))
    return state.done("survey")


def agree(task: Task, resources: Resources, _: str, token: str) -> Outcome:
    state, dedup = Round.read(task, token, "begun"), task.spec.recipe.dedup
    surveys = [Survey.model_validate(state.folder(task).read_json(name)) for name in state.names("surveys", "json")]
    state.columns = combine([seen.columns.empty_table() for seen in surveys]).schema
    if news := _news(task, state, surveys):
        return _survey_all(task, state.model_copy(update=news | {"token": fingerprint_of(token)}))
    if outcome := ask_for_measurements(task, [seen.gaps for seen in surveys], state.asked_for):
        return outcome
    captions, notes = caption_files(task.ledger)
    state.consensus.signs = surveys[0].signs
    state.notes = distinct_notes([*(note for seen in surveys for note in seen.notes), *notes])
    check_basis(task.spec, state.notes)
    state.folder(task).write_json("captions.json", {"files": list(map(list, captions))})
    if dedup.compares_images and not all(seen.is_searched for seen in surveys):
        plan_search(task, resources, state)
    Holdings(task.ledger).migrate(resources.context(task.spec.recipe, task.spec.limits, task.checkpoint))
    state.write(task, "agreed")
    first = ["placeholders:0"] if dedup.compares_images and dedup.placeholder_captions else []
    if state.cells:
        return state.fan_out("spread", first)
    return Outcome([f"{name}:{token}" for name in first], {"then": f"proceed:0:deal:{token}"})


def _news(task: Task, state: Round, surveys: list[Survey]) -> dict[str, object]:
    """What some part has to know before its survey counts. Types come first, then signs, then each stage's cut."""
    if any(seen.columns != state.columns for seen in surveys):
        return {"consensus": Consensus()}
    signs = {name: frozenset().union(*(seen.signs[name] for seen in surveys)) for name in surveys[0].signs}
    if any(seen.signs != signs for seen in surveys):
        return {"consensus": Consensus(signs=signs)}
    if open_cut := surveys[0].open_cut:
        parts = (state.folder(task).read_table(name)["score"].to_numpy() for name in state.names("scores", "parquet"))
        cut = Cut(*open_cut, np.concatenate(list(parts)))
        return {"consensus": Consensus(signs=signs, last_kept=state.consensus.last_kept | {cut.stage: cut.last_kept})}
    missed = {folder for seen in surveys for folder in seen.gaps.missed}
    return {} if missed <= state.missed else {"missed": missed}
