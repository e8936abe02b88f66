"""Items in the live service."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagrec import Client, InvalidError, UnavailableError
from tagrec.catalogue import shelf
from tagrec.catalogue.answering import Catalogue
from tagrec.catalogue.schedule import is_due
from tagrec.catalogue.shelf import Label, Lease, read_label, read_model
from tagrec.catalogue.training import train_in_store
from tagrec.events import ItemQuery
from tagrec.service import Service
from tagrec.settings import Settings
from tests.servers import wait_until
from tests.support import Running, changed, drain, messages, run, serving, write_lines


def post(user, resource, **fields):
    return {
        "user": user,
        "resource": resource,
        "tags": [resource.split()[0]],
        "title": resource.title(),
        **fields,
    }


# Two communities. Jazz is the larger, and its first item the most popular.
POSTS = [
    post(f"{topic} fan {fan}", f"{topic} {item}")
    for topic, fans in (("jazz", 14), ("chess", 8))
    for fan in range(fans)
    for item in range(8)
    if item == 0 or (item + fan) % 3
]


def topics(answer):
    return {item.resource.split()[0] for item in answer.items}


def test_items_from_before_the_first_model_to_after_removals(settings):
    with serving(changed(settings, models="mpt")) as http, Client(str(http.base_url)) as client:
        client.publish(
            [*POSTS, post("spy", "chess secret", private=True), post("reader", "chess untagged", tags=[])],
            wait=True,
        )
        first = client.items("chess fan 0", k=1)
        assert (first.model, first.items[0].title, first.items[0].score) == ("popular", "Jazz 0", 14)

        assert client.train().items == 17
        for model in "blend", "plsa":
            answer = client.items("chess fan 0", k=2, model=model)
            assert (answer.model, {item.resource for item in answer.items}) == (model, {"chess 3", "chess 6"})
        assert (
            topics(client.items(tag="Chess", k=5))
            == topics(client.items(resource="chess 1", k=5))
            == {"chess"}
        )
        assert client.items("stranger").model == client.items(tag="unheard of").model == "popular"

        client.publish(post("newcomer", "chess 1", private=True), wait=True)
        assert topics(client.items("newcomer", k=5)) == {"chess"}

        fans = [{"user": f"chess fan {fan}"} for fan in range(8)]
        client.publish([fan | {"type": "delete", "resource": "chess 2"} for fan in fans], wait=True)
        client.publish([fan | {"resource": "chess 3", "private": True} for fan in fans], wait=True)
        for model in "blend", "plsa", "popular":
            shown = {item.resource for item in client.items("newcomer", k=100, model=model).items}
            assert "chess 4" in shown
            assert not shown & {"chess 1", "chess 2", "chess 3", "chess secret"}
        with pytest.raises(InvalidError, match="give a user"):
            client.items()
        assert http.post("/v1/train").status_code == 415


def test_an_item_outlives_its_first_holders(tmp_path):
    with Service(Settings(data=tmp_path, models="mpt")) as service:
        hidden = [post(user, "jazz 0", private=True, title="Secret") for user in range(6)]
        service.log.append(messages([*(post(user, "jazz 0") for user in range(7)), *hidden]))
        drain(service)
        (item,) = Catalogue(service).recommend(ItemQuery(user="eve")).items
        assert (item.title, item.score) == ("Jazz 0", 1)


def test_an_empty_store_can_be_trained(tmp_path):
    with Service(Settings(data=tmp_path)) as service:
        train_in_store(service.settings, service.store)
        assert Catalogue(service).recommend(ItemQuery(user="eve")).items == []


def test_one_trainer_at_a_time_and_a_frozen_one_changes_nothing(settings, monkeypatch):
    with Service(settings) as service:
        store, leases = service.store, [Lease(service.store) for _ in range(4)]
        with monkeypatch.context() as patch:
            patch.setattr(shelf, "LEASE_SECONDS", 0.5)
            with ThreadPoolExecutor(4) as threads:
                taken = list(threads.map(Lease.take, leases))
        assert sum(taken) == 1
        frozen, later = leases[taken.index(True)], Lease(store)
        wait_until(later.take)
        later.swap_in({"x": np.arange(200_000)}, 1, time.time())
        old = read_label(store)
        with pytest.raises(UnavailableError, match="another trainer"):
            frozen.swap_in({"x": np.arange(3)}, 2, time.time())
        assert len(read_model(store, read_label(store))["x"]) == 200_000
        later.release()
        assert frozen.take()
        frozen.swap_in({"x": np.arange(3)}, 2, time.time())
        assert list(store.scan(shelf.CHUNKS, old.model)) == []


def test_training_is_due_after_growth_or_an_hour():
    label = Label(model=1, events=1000, trained=0, seconds=10)
    moments = [(1000, 9999), (1001, 60), (1001, 3600), (1100, 20), (1100, 60)]
    assert [is_due(label, events, now) for events, now in moments] == [False, False, True, False, True]


def test_the_service_trains_by_itself_and_on_command(tmp_path):
    settings = Settings(data=tmp_path / "data", models="mpt", train_every=0.5)
    with Running("serve", write_lines(tmp_path / "posts.jsonl", POSTS), settings=settings) as server:
        wait_until(lambda: server.http.get("/v1/items?user=chess fan 0").json()["model"] == "blend", 120)
        server.http.post("/v1/events?wait=true", json=post("jazz fan 0", "jazz new"))
        assert run("train", "--url", server.url).returncode == 0
        assert "Jazz New" in run("items", "jazz fan 1", "-k", 20, "--url", server.url).stdout
