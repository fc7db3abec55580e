"""Listing and deleting collections."""

from fastapi import APIRouter

from pairsieve.jobs.collections import Collection, CollectionInfo, list_collections
from pairsieve.schema.job import Deleted
from pairsieve_app.api.service import Served

router = APIRouter(prefix="/v1", tags=["Collections and presets"])


@router.get("/collections")
def get_collections(service: Served) -> list[CollectionInfo]:
    """A collection comes into being when a job that names it succeeds."""
    return list_collections(service.settings.data)


@router.get("/collections/{name}")
def get_collection(name: str, service: Served) -> CollectionInfo:
    """Its model, its size and the jobs that filled it."""
    return Collection(service.settings.data, name).info()


@router.delete("/collections/{name}", status_code=204)
def delete_collection(name: str, service: Served) -> None:
    """Forget all its images. Its jobs and their output stay."""
    Collection(service.settings.data, name).delete()


@router.delete("/collections/{name}/jobs/{job_id}")
def withdraw_job(name: str, job_id: str, service: Served) -> Deleted:
    """Take one job's images out of a collection. The job and its output stay."""
    return Collection(service.settings.data, name).take_out(job_id)
