"""A one-node Apache Kafka on loopback, without Docker. It needs Java 17 or newer, and Maven once."""

import argparse
import base64
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

POM = Path(__file__).resolve().with_name("pom.xml")
TOOLS = POM.parent.parent / ".tools"
INSTALL = "Kafka needs Java 17 or newer and Maven (on Debian: apt install default-jre-headless maven)"
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]  # small, and quick to start


class BrokerError(Exception):
    """Kafka cannot be fetched or prepared on this machine."""


def fetch_jars() -> Path:
    jars = TOOLS / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not jars.exists():
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            fetched = Path(scratch, "jars")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={fetched}"]
            _run(["mvn", "--batch-mode", "--quiet", "--file", str(POM), *goal])
            with suppress(OSError):  # another process was quicker
                fetched.rename(jars)
    return jars


def prepare(folder: Path, port: int, controller_port: int, extra: Mapping[str, str]) -> list[str]:
    """Configure a broker in `folder`, keeping any data there, and return the command that runs it."""
    java = [*JAVA, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", str(fetch_jars() / "*")]
    data, config = folder.resolve() / "data", folder / "server.properties"
    properties = {
        "node.id": "1",
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
        "log.dirs": data.as_posix(),
        "log.flush.interval.messages": "1",  # with no replica, only the disk survives a power cut
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        "offsets.topic.num.partitions": "1",
        "offsets.topic.replication.factor": "1",
        "transaction.state.log.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        **extra,
    }
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    if not (data / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        _run([*java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", f"--config={config}"])
    return [*java, "kafka.Kafka", str(config)]


def _run(command: list[str]) -> None:
    if not shutil.which(command[0]):
        raise BrokerError(f"{command[0]} was not found. {INSTALL}")
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise BrokerError(f"{command[0]} failed. {INSTALL}\n{done.stdout[-2000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="the controller takes the next one")
    parser.add_argument("--data", type=Path, default=Path("tagrec-data/kafka"))
    options = parser.parse_args()
    try:
        command = prepare(options.data, options.port, options.port + 1, {})
    except BrokerError as error:
        sys.exit(str(error))
    print(f"Starting Kafka in {options.data}. Use TAGREC_KAFKA=127.0.0.1:{options.port}", flush=True)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
