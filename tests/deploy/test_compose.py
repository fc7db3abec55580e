"""The compose files as Compose reads them, and their commands as plain processes. No container is started."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from pairsieve import Client
from pairsieve.jobs.redis.board import Board
from pairsieve.jobs.redis.presence import WorkerInfo
from pairsieve.settings import Settings
from tests.deploy.programs import need, output_of
from tests.harness import NO_MODELS, ROOT, Process, environment, free_port, pairs, wait_for, write_manifest

CPU = ["docker-compose.yml"]
GPU = [*CPU, "docker-compose.gpu.yml"]


def config(files, **settings):
    arguments = ["--env-file", os.devnull, *(f"--file={name}" for name in files), "config", "--format=json"]
    env = environment(**settings) | {"DOCKER_HOST": "unix:///nonexistent"}
    return json.loads(output_of(*need("docker-compose", "docker compose"), *arguments, cwd=ROOT, env=env))["services"]


@pytest.fixture(scope="module", params=[CPU, GPU], ids=["cpu", "gpu"])
def services(request):
    return config(request.param)


def mounts(service):
    return {mount["target"]: mount for mount in service["volumes"]}


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = [(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])]
    assert published == [("api", "127.0.0.1")]
    assert not any("network_mode" in service for service in services.values())


def test_every_variable_is_a_setting_and_no_key_is_set(services):
    for name in ("api", "worker"):
        variables = services[name]["environment"]
        ours = {variable.removeprefix("PAIRSIEVE_").lower() for variable in variables if "PAIRSIEVE" in variable}
        assert ours <= set(Settings.model_fields)
        assert variables.get("PAIRSIEVE_API_KEY") is None


def test_a_worker_has_an_init_and_time_to_drain(services):
    assert services["api"]["init"] and services["worker"]["init"]
    assert (
        int(services["worker"]["stop_grace_period"].removesuffix("s")) > Settings.model_fields["drain_seconds"].default
    )


def test_state_is_on_volumes_and_the_input_is_read_only(services):
    for service in (services["api"], services["worker"]):
        variables = service["environment"]
        assert mounts(service)[variables["PAIRSIEVE_DATA_DIR"]]["source"] == "data"
        assert mounts(service)[variables["PAIRSIEVE_ALLOW_PATH"]]["read_only"]
    assert mounts(services["worker"])["/models"]["type"] == mounts(services["redis"])["/data"]["type"] == "volume"


def test_images_are_stages_of_the_dockerfile_that_do_not_run_as_root(services):
    stages = dict(re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM|\Z)", (ROOT / "Dockerfile").read_text(), re.M | re.S))
    for service in (services["api"], services["worker"]):
        assert re.findall(r"^USER (\d+)", stages[service["build"]["target"]], re.M) == ["10001"]
        assert "user" not in service


def test_only_the_override_asks_for_a_gpu():
    assert not any({"deploy", "gpus", "runtime"} & set(service) for service in config(CPU).values())
    (device,) = config(GPU)["worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert device == {"driver": "nvidia", "count": 1, "capabilities": ["gpu"]}


def test_the_key_port_and_input_come_from_the_shell(tmp_path):
    api = config(CPU, api_key="secret", port=9001, input=tmp_path)["api"]
    assert api["environment"]["PAIRSIEVE_API_KEY"] == "secret"
    assert [(port["published"], port["target"]) for port in api["ports"]] == [("9001", 8000)]
    assert mounts(api)["/input"]["source"] == str(tmp_path)


class Host:
    """Runs the services with this machine's ports and folders in place of the containers'."""

    def __init__(self, folder, scripts):
        self.folder, self.scripts, self.port = folder, scripts, free_port()
        redis = free_port()
        self.services, self.redis_url = config(CPU), f"redis://127.0.0.1:{redis}"
        # 127.1 is loopback, but `serve` does not take it for that, and so needs the same override as for 0.0.0.0.
        self.swaps = {"0.0.0.0": "127.1", ":8000": f":{self.port}", "redis://redis:6379": self.redis_url}
        self.swaps |= {place: f"{folder}{place}" for place in ("/data", "/input")}
        for name in ("bin", "redis"):
            (folder / name).mkdir()
        shutil.copy(ROOT / "deploy/worker_alive.py", folder / "bin")
        server = f'{need("redis-server")[0]} "$@" --bind 127.0.0.1 --port {redis} --dir {folder}/redis'
        for name, line in {"valkey-server": server, "valkey-cli": f'{need("redis-cli")[0]} -p {redis} "$@"'}.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\nexec {line}\n")
            (folder / "bin" / name).chmod(0o755)

    def _local(self, text):
        return re.sub("|".join(map(re.escape, self.swaps)), lambda match: self.swaps[match[0]], text)

    def _environment(self, name):
        variables = self.services[name].get("environment", {})
        path = f"{self.folder / 'bin'}:{self.scripts[name]}:{os.defpath}"
        given = {variable: self._local(value) for variable, value in variables.items() if value}
        return given | {"PATH": path, "HOME": str(self.folder), "PAIRSIEVE_PORT": str(self.port)}

    def start(self, name):
        command = map(self._local, self.services[name]["command"])
        return Process(command, self.folder / f"{name}.log", self._environment(name))

    def is_healthy(self, name):
        command = list(map(self._local, self.services[name]["healthcheck"]["test"][1:]))
        return subprocess.run(command, env=self._environment(name), capture_output=True).returncode == 0

    def bring_up(self, name, running):
        process = running.enter_context(self.start(name))
        wait_for(lambda: process.popen.poll() is not None or self.is_healthy(name))
        assert process.popen.poll() is None, process.log.read_text()
        return process


def test_the_three_commands_finish_a_job_and_their_health_checks_tell_the_truth(tmp_path, base_install, worker_install):
    host = Host(tmp_path, {"redis": base_install, "api": base_install, "worker": worker_install})
    manifest = write_manifest(tmp_path / "input", pairs(5))
    url = f"http://127.0.0.1:{host.port}"
    with ExitStack() as running, Client(url) as client:
        processes = {}
        for name in ("redis", "api", "worker"):
            assert not host.is_healthy(name)
            processes[name] = host.bring_up(name, running)
        job = client.wait(client.submit(manifest, NO_MODELS, upload=False), timeout=120)
        assert [verdict.kept for verdict in client.verdicts(job)] == [True] * 5
        assert httpx.get(f"{url}/v1/jobs", headers={"Host": "example.com"}).status_code == 403
        assert list((tmp_path / "redis").rglob("*.aof"))

        processes["worker"].popen.terminate()
        assert processes["worker"].popen.wait(30) == 0
        Board(host.redis_url).presence.announce(WorkerInfo(name="another-host-7", threads=1))
        assert not host.is_healthy("worker")
        processes["redis"].kill()
        assert not host.is_healthy("api")
