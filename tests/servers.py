"""Real servers as child processes on loopback. Each can be stopped or killed, and started again as it was."""

import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import redis
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from services import kafka_broker

ROOT = Path(__file__).resolve().parent.parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


class Server:
    """Runs `command` in `folder`, and counts as started once `ready()` is true."""

    def __init__(self, folder, command, ready, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command, self.ready, self.env = folder, command, ready, env
        self.output = folder / "output.log"
        self.process = None

    def start(self):
        with self.output.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=output, stderr=subprocess.STDOUT
            )
        try:
            wait_until(lambda: self.process.poll() is not None or self.ready(), seconds=180)
            assert self.process.poll() is None, f"{self.command[0]} ended at start"
        except BaseException as error:
            self.kill()
            error.add_note(self.output.read_text(errors="replace")[-3000:])
            raise
        return self

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class KafkaServer(Server):
    """`config` holds extra broker properties."""

    def __init__(self, folder, config=None, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        # After a kill, the broker cannot register again until its old session has run out.
        quick = {"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500"}
        try:
            command = kafka_broker.prepare(folder, self.port, free_port(), quick | (config or {}))
        except kafka_broker.BrokerError as error:
            pytest.skip(str(error))
        super().__init__(folder, command, self._answers)

    def _answers(self):
        with suppress(OSError, KafkaError):
            socket.create_connection(("127.0.0.1", self.port)).close()
            KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=5000).close()
            return True
        return False


class RedisServer(Server):
    """`config` holds directives that override services/redis.conf."""

    def __init__(self, folder, config=None, port=None):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server was not found (on Debian: apt install redis-server)")
        self.port = port or free_port()
        self.address = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", str(ROOT / "services/redis.conf")]
        for name, value in ({"bind": "127.0.0.1", "port": self.port} | (config or {})).items():
            command += [f"--{name}", str(value)]
        super().__init__(folder, command, self._answers)

    def ask(self, *command):
        with redis.Redis.from_url(self.address) as client:
            return client.execute_command(*command)

    def _answers(self):
        try:
            return self.ask("PING")
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)


class RedisCluster(ExitStack):
    """Three masters, each with so many replicas. `address` is that of its last node."""

    def __init__(self, folder, replicas=0):
        super().__init__()
        config = {"cluster-enabled": "yes", "cluster-node-timeout": 2000, "repl-diskless-sync-delay": 0}
        config["cluster-replica-validity-factor"] = 0  # a replica takes over, however long it was cut off
        self._replicas, self.nodes = replicas, []
        self._servers = (
            RedisServer(folder / str(number), config | {"cluster-port": free_port()})
            for number in range(3 * (1 + replicas))
        )

    def __enter__(self):
        with ExitStack() as started:
            self.nodes = [*map(started.enter_context, self._servers)]
            self.address = self.nodes[-1].address
            places = (f"127.0.0.1:{node.port}" for node in self.nodes)
            self.manage("create", *places, "--cluster-replicas", self._replicas)
            self.await_health()
            self.push(started.pop_all())
        return self

    def manage(self, *arguments):
        command = ["redis-cli", "--cluster", *map(str, arguments), "--cluster-yes"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr

    def masters(self):
        return [node for node in self.nodes if node.ask("INFO")["role"] == "master"]

    def await_health(self):
        def is_well(node):
            following = node.ask("INFO").get("master_link_status", "up") == "up"
            return following and node.ask("CLUSTER INFO")["cluster_state"] == "ok"

        wait_until(lambda: all(map(is_well, self.nodes)) and len(self.masters()) == 3, 60)


def self_signed(folder):
    """A certificate for 127.0.0.1, which is its own CA, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl was not found")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class SecuredKafkaServer(KafkaServer):
    """Its `secured_address` takes SASL PLAIN over TLS, from the user `tagrec`."""

    def __init__(self, folder, certificate, key, password, config=None):
        plain, secured, controller = free_port(), free_port(), free_port()
        ports = {"PLAINTEXT": plain, "SASL_SSL": secured, "CONTROLLER": controller}
        login = "org.apache.kafka.common.security.plain.PlainLoginModule"
        keystore = folder / "keystore.pem"
        security = {
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} required user_tagrec="{password}";',
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore.as_posix(),
        }
        super().__init__(folder, security | (config or {}), plain)
        keystore.write_text(key.read_text() + certificate.read_text())
        self.secured_address = f"127.0.0.1:{secured}"


class SecuredRedisServer(RedisServer):
    """Its `secured_address` takes a password over TLS."""

    def __init__(self, folder, certificate, key, password):
        port = free_port()
        tls = {"tls-port": port, "tls-cert-file": certificate, "tls-key-file": key, "tls-auth-clients": "no"}
        super().__init__(folder, tls | {"requirepass": password})
        self.secured_address = f"127.0.0.1:{port}"
