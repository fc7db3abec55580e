"""`collections`."""

from pairsieve.client import Client
from pairsieve.errors import InvalidInput
from pairsieve.jobs.collections import Collection, CollectionInfo, list_collections
from pairsieve.settings import Settings


def collections(delete: str | None, job: str | None, server: str | None, data_dir: str | None) -> list[CollectionInfo]:
    if job and not delete:
        raise InvalidInput("Name the job's collection with --delete.", "--job")
    if server:
        with Client(server) as client:
            if delete:
                client.withdraw(delete, job)
            return client.collections()
    data = Settings.load(data_dir=data_dir).data
    if delete and job:
        Collection(data, delete).take_out(job)
    elif delete:
        Collection(data, delete).delete()
    return list_collections(data)
