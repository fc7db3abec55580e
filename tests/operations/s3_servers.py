"""S3 servers on loopback: moto, which answers as AWS does, and MinIO, which does not always."""

import os
import sys
from contextlib import contextmanager, suppress
from unittest.mock import patch

import httpx
from botocore.exceptions import ClientError
from s3fs import S3FileSystem
from s3fs.errors import translate_boto_error

from tests.deploy.programs import need
from tests.harness import Process, free_port, wait_for

_USER, _PASSWORD = "dummy", "dummy-password"
_MINIO = {
    "MINIO_ROOT_USER": _USER,
    "MINIO_ROOT_PASSWORD": _PASSWORD,
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
}


@contextmanager
def s3_server(kind, folder):
    """Yields a client. The bucket `pairs` exists, and processes that start in this block use the server too."""
    port = free_port()
    if kind == "minio":
        command = [*need("minio"), "server", folder / "data", "--address", f"127.0.0.1:{port}", "--certs-dir", folder]
    else:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    aws = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": _USER,
        "AWS_SECRET_ACCESS_KEY": _PASSWORD,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "*",
    }

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(aws["AWS_ENDPOINT_URL"] + ("/minio/health/cluster" if kind == "minio" else "")).is_success
        return False

    with patch.dict(os.environ, aws), Process(command, folder / "log", os.environ | _MINIO) as process:
        wait_for(answers)
        S3FileSystem.clear_instance_cache()
        store = S3FileSystem(use_listings_cache=False)
        store.mkdir("pairs")
        yield store, process
    S3FileSystem.clear_instance_cache()


def calls_changed(change):
    """`change(method, arguments)` may edit a call of this process, raise, or return another call to make before it."""
    send = S3FileSystem._call_s3

    async def changed(store, method, *defaults, **arguments):
        if before := change(method, arguments):
            await send(store, before[0], **before[1])
        return await send(store, method, *defaults, **arguments)

    return patch.object(S3FileSystem, "_call_s3", changed)


def refusal(status, code):
    """As s3fs raises it."""
    answer = {"Error": {"Code": code, "Message": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
    return translate_boto_error(ClientError(answer, "PutObject"))
