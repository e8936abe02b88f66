"""Stores of format 1, as format_1/make.py had the released version write them."""

import json
import lzma
import multiprocessing
import os
import signal
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from unittest.mock import ANY

import msgspec
import pytest
import redis
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from tagrec.cli.file_import import publish_files
from tagrec.cli.import_record import destination_in, import_new_files
from tagrec.domain.errors import IncompatibleError
from tagrec.domain.events import ItemQuery, Query
from tagrec.engine import Engine
from tagrec.log import open_log
from tagrec.log.base import Message
from tagrec.readers import ReadOptions
from tagrec.readers.imports import Import
from tagrec.service import migration
from tagrec.service.export import export
from tagrec.service.installation import Service
from tagrec.service.items.recommender import ItemRecommender
from tagrec.settings import Settings
from tagrec.state.stored_cells import StoredCells
from tagrec.store import open_store
from tests.support import changed, drain, ledger, messages, run

SAMPLES = Path(__file__).parent / "format_1"
COINED = "python", "testing", "python testing", "python-testing"  # the release coined by other rules


def restore(settings):
    """Returns what the released version made of the store."""
    if not settings.redis:
        with tarfile.open(SAMPLES / "embedded.tar.xz") as archive:
            for member in archive:
                settings.data.mkdir(exist_ok=True)
                name = member.name.replace("tagrec", settings.name)
                (settings.data / name).write_bytes(archive.extractfile(member).read())
        return json.loads((settings.data / "seen.json").read_text())
    seen = json.loads(lzma.decompress((SAMPLES / "redis.json.xz").read_bytes()))
    with redis.from_url(settings.redis.get_secret_value()) as client, closing(open_log(settings)) as log:
        for key, dump in seen["dumps"].items():
            client.restore(key.replace("tagrec", settings.name, 1), 0, bytes.fromhex(dump))
        # The topic is this store's, and has dropped all that the store has applied.
        client.hset(f"{settings.name}:log:0", 0, msgspec.msgpack.encode(log.identity()))
        (applied,) = msgspec.msgpack.decode(client.hget(f"{settings.name}:offsets:0", 0)).values()
        log.append([Message(b"", b"")] * applied)
        admin = AdminClient({"bootstrap.servers": settings.kafka[0]})
        for done in admin.delete_records([TopicPartition(settings.topic, 0, applied)]).values():
            done.result()
    return seen


def exported(service):
    return b"".join(line + b"\n" for line in export(service.state())).decode()


def on_the_page(service, user):
    """It has four addresses in the samples."""
    query = Query(user=user, resource="https://example.org/page#end", model="mptr", k=10)
    return [one.tag for one in Engine(service.settings, StoredCells(service.store)).suggest(query).tags]


def assert_whole(service, seen):
    assert on_the_page(service, "new") == ["rope", "wind", "sail", "kite"]
    assert on_the_page(service, "ros") == ["quiet", "hush", "rope", "wind", "sail", "kite"]
    assert exported(service) == seen["export"]
    assert service.metrics() == seen["metrics"] | {"leads": ANY}  # which the release did not report
    engine = Engine(service.settings, StoredCells(service.store))
    for query, then in zip(seen["queries"], seen["tags"], strict=True):
        tags = [tag for tag in then["tags"] if tag["tag"] not in COINED]
        now = asdict(engine.suggest(Query(**query | {"k": len(tags)}, exclude=COINED)))
        assert now == then | {"tags": [tag | {"score": pytest.approx(tag["score"])} for tag in tags]}
    assert engine.suggest(Query(**seen["queries"][0])).tags[0].tag == "python-testing"  # by her habits
    items = ItemRecommender(service).recommend(ItemQuery(user="ada"))
    assert items.model == seen["items"]["model"] == "blend"
    assert [item.score for item in items.items] == pytest.approx(
        [one["score"] for one in seen["items"]["items"]], rel=1e-4
    )
    popular = ItemRecommender(service).recommend(ItemQuery(user="ada", model="popular", k=100)).items
    (shared,) = (item for item in popular if item.resource == "https://example.org/a")
    assert (shared.title, shared.score) == ("y", 3)


def test_it_opens_whole_and_old_events_undo_nothing(settings):
    seen = restore(settings)
    with Service(settings) as service, closing(service.log.reader()) as reader:
        assert_whole(service, seen)
        for event in (one for one in seen["events"][40:] if one["user"] not in ("kay", "me")):
            service.log.append(messages([event]))
            drain(service, reader)
            assert sorted(exported(service).splitlines()) == sorted(seen["export"].splitlines())

        eve = {"user": "eve", "time": 100}
        newer = [
            eve | {"type": "delete", "resource": "retitled"},
            eve | {"type": "rename", "from": "kept", "to": "renamed"},
            eve | {"resource": "deleted", "tags": ["back"]},
            eve | {"resource": "hidden", "private": False, "time": time.time()},
        ]
        service.log.append(messages(newer))
        drain(service, reader)
        assert ledger(service.state(), "eve") == {
            "hidden": ({"secret"}, "", "", False),
            "edited": ({"renamed", "added"}, "", "", False),
            "deleted": ({"back"}, "", "", False),
            "untagged": (set(), "", "Notes", False),
        }


def test_a_removal_finds_its_post_in_the_window_of_its_page(settings):
    restore(settings)
    delete = {"type": "delete", "resource": "http://example.org/page"}
    removals = [
        (delete | {"user": "pat"}, ["quiet", "hush", "rope", "sail", "kite"]),
        (delete | {"user": "ros"}, ["quiet", "rope", "sail", "kite"]),
        ({"type": "forget", "user": "quin"}, ["quiet", "kite"]),
        ({"type": "forget", "user": "pat"}, ["quiet"]),
    ]
    with Service(settings) as service, closing(service.log.reader()) as reader:
        for removal, left in removals:
            service.log.append(messages([removal]))
            drain(service, reader)
            assert on_the_page(service, "ros") == left


def test_a_file_that_the_released_version_imported_undoes_nothing(tmp_path):
    settings = Settings(data=tmp_path / "data")
    (table := tmp_path / "table.csv").write_text(restore(settings)["table"])
    with Service(settings) as service:
        publish_files([table], ReadOptions(), Import(), destination_in(service))
        drain(service)
        assert ledger(service.state(), "me") == {"https://example.org/kept": ({"mine"}, "Mine", "", True)}


def migrate_until_killed(settings, commits):
    migration.CELLS_A_COMMIT = 20
    store = open_store(settings)
    commit, left = store.commit, iter(range(commits))

    def commit_or_die(*arguments):
        if next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return commit(*arguments)

    store.commit = commit_or_die
    migration.migrate(settings, store)


def test_a_kill_after_each_commit_loses_nothing(settings):
    seen, processes = restore(settings), multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])
    endings = []
    while not endings or endings[-1] == -signal.SIGKILL:
        (process := processes.Process(target=migrate_until_killed, args=(settings, 1))).start()
        process.join()
        endings.append(process.exitcode)
    assert endings[-1] == 0 and len(endings) > 5
    with Service(settings) as service:
        assert_whole(service, seen)


def test_processes_that_start_together_share_the_work(settings, monkeypatch):
    seen = restore(settings)
    monkeypatch.setattr(migration, "CELLS_A_COMMIT", 3)

    def migrate(_):
        with closing(open_store(settings)) as store:
            migration.migrate(settings, store)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(migrate, range(3)))
    with Service(settings) as service:
        assert_whole(service, seen)
        assert not [*service.store.scan("profile", 0), *service.store.scan("holders", 0)]
        assert not [*service.store.scan("resource", 0)]


def test_a_data_folder_keeps_its_models_its_record_of_imports_and_its_log(tmp_path):
    settings = Settings(data=tmp_path / "data")
    seen = restore(settings)
    assert run("export", settings=settings).stdout == seen["export"]
    (table := tmp_path / "table.csv").write_text(seen["table"])
    with Service(changed(settings, window=5)) as service, pytest.raises(IncompatibleError, match="or more"):
        service.take_over()
    with Service(changed(settings, window=600)) as service:
        assert service.shape(consuming=True).models == ("fusion", "river", "mptru")
        assert import_new_files(service, [table], ReadOptions(), Import()) is None
        service.clear_store()
        drain(service)
        service.log.append(messages([{"user": "gone", "resource": "r", "tags": ["a"], "time": 8}]))
        drain(service)
        assert exported(service) == seen["export"]
