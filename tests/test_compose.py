"""docker-compose.yml without Docker: its commands, variables and health checks, run as local processes."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import yaml

from tests.servers import ROOT, KafkaServer, RedisServer, Server, free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
KEY = "a key for this test"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def on_this_machine(service, ports):
    """The service with loopback for each host, `ports` for its ports, and mounted files where they lie."""
    mounts = [volume.split(":")[:2] for volume in service.get("volumes", []) if volume.startswith("./")]

    def swap(text):
        text = re.sub(r"\b(kafka|redis)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\d+", lambda number: str(ports.get(int(number[0]), number[0])), text)
        for source, target in mounts:
            text = text.replace(target, str(ROOT / source))
        return re.sub(r"\$\{TAGREC_API_KEY:\?.*\}", KEY, text)

    command = [swap(word) for word in service.get("command", [])]
    variables = {name: swap(value) for name, value in service.get("environment", {}).items()}
    kind, *check = map(swap, service["healthcheck"]["test"])
    assert kind == "CMD"
    return command, variables, check


def as_process(name, folder, ports):
    command, variables, check = on_this_machine(SERVICES[name], ports)
    if name == "kafka":  # the image turns its variables into the broker's properties
        variables["KAFKA_LOG_DIRS"] = str(folder / "data")
        config = {key.removeprefix("KAFKA_").lower().replace("_", "."): v for key, v in variables.items()}
        command, variables = KafkaServer(folder, config).command, {}
    elif name == "redis":
        RedisServer(folder)  # skips the test where Redis is not installed
    env = {"PATH": PATH, **variables}
    return Server(
        folder, command, lambda: not subprocess.run(check, env=env, capture_output=True).returncode, env
    )


def test_the_services_become_healthy_and_learn_from_a_post(tmp_path):
    shared = {port: free_port() for port in (6379, 9092, 9093, 19092)}
    api_port = free_port()
    with ExitStack() as running:
        for name in SERVICES:
            ports = shared | {8700: api_port if name == "api" else free_port()}
            running.enter_context(as_process(name, tmp_path / name, ports))
        api = running.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{api_port}", timeout=60))

        assert api.get("/readyz").status_code == 200
        assert api.get("/v1/tags", params={"user": "ada"}).status_code == 401
        api.headers["Authorization"] = f"Bearer {KEY}"
        post = {"user": "ada", "resource": "https://example.org/a", "tags": ["python"]}
        assert api.post("/v1/events?wait=true", json=post).status_code == 200
        answer = api.get("/v1/tags", params={"user": "ada"}).json()
        assert [suggestion["tag"] for suggestion in answer["tags"]] == ["python"]


def test_ports_are_published_on_loopback_only():
    published = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert published == ["127.0.0.1:9092:9092", "127.0.0.1:8700:8700"]


def test_the_log_lies_on_a_volume():
    kafka = SERVICES["kafka"]
    assert f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}" in kafka["volumes"]


def test_the_image_has_the_kafka_version_that_is_tested():
    version = SERVICES["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in (ROOT / "services/pom.xml").read_text()
