"""The connection to one Redis, or to all masters of the cluster that the address is a node of."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from tagrec.domain.errors import IncompatibleError, InvalidError, UnavailableError

Command = Sequence[object]

TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 10}
CLUSTER_RETRIES = 2
CHECK_SECONDS = 1.0  # how often to ask for a node's role, and for its eviction policy

logger = logging.getLogger(__name__)


class Nodes:
    def __init__(self, url: str) -> None:
        try:
            # A client from a URL never sends a command again after a time-out, unlike `Redis(host=...)`.
            self._client: Any = redis.from_url(url, **TIMEOUTS)
        except ValueError:
            raise InvalidError("TAGREC_REDIS must be an address such as redis://localhost:6379/0") from None
        self.is_cluster, self._role_due, self._policy_due = False, 0.0, 0.0
        try:
            with self._reaching():
                self._client.ping()
                if self._is_node_of_cluster():
                    self._client.close()
                    retry = Retry(NoBackoff(), CLUSTER_RETRIES)
                    self._client = redis.RedisCluster.from_url(url, retry=retry, **TIMEOUTS)
                    self.is_cluster = True
        except TypeError:  # the client passes the address's options on unchecked
            raise InvalidError(
                "TAGREC_REDIS has an option that its scheme lacks; TLS needs rediss://"
            ) from None
        if not self.check_eviction():
            logger.warning("Redis does not tell its maxmemory-policy: make sure that it is noeviction")

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """In one trip to each node. On a cluster, a command may be sent twice."""
        with self._reaching():
            if len(commands) == 1:
                return [self._client.execute_command(*commands[0])]
            with self._client.pipeline(transaction=False) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                replies: list[Any] = pipeline.execute()
                return replies

    def keys(self, pattern: str) -> Iterator[bytes]:
        """Perhaps twice. A key that moves between nodes could be missed, so that is an error at the end."""
        with self._reaching():
            before = self._layout()
            for master in self._masters():
                yield from master.scan_iter(pattern, count=10_000)
            if b"[" in before or self._layout() != before:
                raise UnavailableError("the Redis Cluster moved slots while all keys were listed: try again")

    def check_eviction(self) -> bool:
        """Whether Redis tells its policy. `volatile-*` evicts only keys that expire, which we can spare."""
        if time.monotonic() < self._policy_due:
            return True
        policies = [""]
        with self._reaching(), suppress(redis.ResponseError):  # hosts often block CONFIG, and seldom INFO
            policies = [master.info("memory").get("maxmemory_policy", "") for master in self._masters()]
        for policy in policies:
            if policy.startswith("allkeys"):
                raise IncompatibleError(
                    f"Redis may evict tagrec's keys, as its maxmemory-policy is {policy}: set it to "
                    "noeviction, and run `tagrec rebuild` if it has evicted any"
                )
        self._policy_due = time.monotonic() + CHECK_SECONDS
        return all(policies)

    def close(self) -> None:
        self._client.close()

    def _is_node_of_cluster(self) -> bool:
        with suppress(redis.ResponseError):
            self._client.execute_command("CLUSTER", "SLOTS")
            return True
        return False

    def _masters(self) -> list[Any]:
        if not self.is_cluster:
            return [self._client]
        return [*map(self._client.get_redis_connection, self._client.get_primaries())]

    def _layout(self) -> bytes:
        """What each master says of itself: its id, epoch and slots, and in brackets those that are moving."""
        if not self.is_cluster:
            return b""
        self._client.nodes_manager.initialize()
        lines = (
            line.split()
            for master in self._masters()
            for line in master.execute_command("CLUSTER", "NODES").splitlines()
        )
        return b" ".join(
            sorted(b" ".join([id, *rest[4:]]) for id, _, role, *rest in lines if b"myself" in role)
        )

    def _leave_a_replica(self) -> None:
        """A demoted node keeps its connections and answers reads, however stale, with no error."""
        if self.is_cluster or time.monotonic() < self._role_due:
            return
        self._role_due = time.monotonic() + CHECK_SECONDS
        with suppress(redis.ResponseError):
            if self._client.info("replication").get("role") == "slave":
                self._reconnect()

    def _reconnect(self) -> None:
        """New connections go wherever the address, or the cluster's map, leads now."""
        if self.is_cluster:
            with suppress(redis.RedisError, RedisClusterException):
                self._client.nodes_manager.initialize()
        else:
            self._client.connection_pool.disconnect(inuse_connections=False)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            self._leave_a_replica()
            yield
        except (redis.RedisError, RedisClusterException) as error:
            self._reconnect()
            # A failed pipeline's message quotes the command, and so what users posted.
            cause = str(error).rpartition("caused error: ")[2]
            raise UnavailableError(f"cannot use Redis: {cause}") from None
