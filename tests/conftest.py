import os
import uuid

import hypothesis
import pytest

from tagrec.domain.errors import UnavailableError
from tagrec.encoder import load_encoder
from tagrec.settings import Settings
from tests.servers import KafkaServer, RedisCluster, RedisServer

NO_SKIPS = os.environ.get("CI") == "true" or os.environ.get("TAGREC_TEST_NO_SKIPS") == "1"
ON_CLUSTER = os.environ.get("TAGREC_TEST_CLUSTER") == "1"

hypothesis.settings.register_profile("tagrec", derandomize=True, deadline=None)
hypothesis.settings.load_profile("tagrec")


def fail_if_skipped(report):
    if NO_SKIPS and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"This run allows no skips. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.fixture(autouse=True, scope="session")
def clean_environment():
    """The developer's own settings reach no test, and no fixture of any scope."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("TAGREC_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def encoder(clean_environment):
    try:
        return load_encoder(Settings().encoder)
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    with KafkaServer(tmp_path_factory.mktemp("kafka")) as server:
        yield server.address


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server.address


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.address


@pytest.fixture(params=["embedded", "cluster" if ON_CLUSTER else "servers"])
def settings(request, tmp_path):
    """An empty deployment of each kind. `on_every_store` adds the third."""
    own = {"name": f"test-{uuid.uuid4().hex[:12]}", "data": tmp_path / "data"}
    if request.param == "embedded":
        return Settings(**own)
    redis = request.getfixturevalue("redis_cluster" if request.param == "cluster" else "redis_server")
    return Settings(**own, kafka=request.getfixturevalue("kafka_server"), redis=redis)
