"""Which encoder and which models a store gets, as the commands' users see it."""

import json
import shutil
import subprocess

import pytest
from huggingface_hub import try_to_load_from_cache

from tagrec.domain.errors import IncompatibleError, InvalidError
from tagrec.encoder import MODELS, TOKENIZER, load_encoder
from tagrec.service.installation import Service
from tagrec.settings import Settings
from tests.servers import Server, free_port
from tests.support import TAGREC, WITHOUT_ENCODER, changed, drain, messages, run, variables, write_lines

POSTS = [{"user": "ada", "resource": "r", "tags": ["baking"], "title": "Rye sourdough"}]


@pytest.fixture
def folder(encoder, tmp_path):
    """A copy of the default encoder."""
    (folder := tmp_path / "encoder").mkdir()
    shutil.copy(try_to_load_from_cache(encoder.name, TOKENIZER), folder)
    shutil.copy(try_to_load_from_cache(encoder.name, MODELS[0]), folder)
    return folder


def filled(settings):
    with Service(settings) as service:
        service.log.append(messages(POSTS))
        drain(service)
        return service.shape(consuming=False)


def serving(settings, folder, **environment):
    """What `serve` says, and the model that it serves."""
    port = free_port()
    ask = [*TAGREC, "suggest", "ada", "--json", "--url", f"http://127.0.0.1:{port}"]
    command = [*TAGREC, "serve", "--port", str(port)]
    environment = variables(settings) | environment
    server = Server(folder, command, lambda: "is serving" in server.output.read_text(), environment)
    server.output.write_text("")
    with server:
        answer = subprocess.run(ask, capture_output=True, check=True).stdout
    return server.output.read_text(), json.loads(answer)["model"]


def test_a_new_store_serves_semantic_with_no_network(encoder, tmp_path):
    settings = Settings(data=tmp_path / "data")
    said, model = serving(settings, tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert (model, "semantic" in said) == ("semantic", False)
    shape = filled(settings)
    assert (shape.models, shape.encoder) == (("semantic", *WITHOUT_ENCODER), encoder.name)


def test_without_the_encoder_one_line_says_so_and_later_how_to_switch(encoder, tmp_path):
    settings = Settings(data=tmp_path / "data")
    said, model = serving(
        settings, tmp_path, HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=f"http://127.0.0.1:{free_port()}"
    )
    (line,) = (line for line in said.splitlines() if "semantic" in line)
    assert (model, "cannot be fetched" in line) == ("fusion", True)
    assert "Retry" not in said
    assert filled(settings).models == WITHOUT_ENCODER

    said, model = serving(settings, tmp_path)
    assert model == "fusion"
    program, *rebuild = said.split("`")[1].split()
    assert (program, run(*rebuild, settings=settings).returncode) == ("tagrec", 0)
    assert filled(settings).models == ("semantic", *WITHOUT_ENCODER)


def test_a_model_that_was_asked_for_is_not_replaced(tmp_path):
    file = write_lines(tmp_path / "posts.jsonl", POSTS)
    refused = run("evaluate", file, "--encoder", tmp_path, "--models", "semantic")
    assert refused.returncode and "must hold tokenizer.json" in refused.stderr
    assert (
        tuple(json.loads(run("evaluate", file, "--encoder", tmp_path, "--json").stdout)["models"])
        == WITHOUT_ENCODER
    )


def test_a_store_takes_its_encoder_under_any_name_and_no_other(folder, encoder, tmp_path):
    settings = Settings(data=tmp_path / "data")
    assert filled(changed(settings, encoder=str(folder))).encoder == str(folder)
    assert filled(settings).encoder == filled(changed(settings, encoder=encoder.name)).encoder == str(folder)

    other = shutil.copytree(folder, tmp_path / "other")
    (other / TOKENIZER).write_bytes((folder / TOKENIZER).read_bytes().replace(b'"bread"', b'"breadx"'))
    with pytest.raises(IncompatibleError, match="tagrec rebuild --encoder"):
        filled(changed(settings, encoder=str(other)))
    assert run("rebuild", "--encoder", other, settings=settings).returncode == 0
    assert filled(settings).encoder == str(other)

    shutil.rmtree(other)
    assert "does not exist" in (said := run("rebuild", settings=settings).stderr)
    assert run(*said.split("`")[1].split()[1:], settings=settings).returncode == 0
    assert filled(settings).models == ("fusion",)


def test_a_broken_model_is_named(folder):
    (folder / MODELS[1]).write_bytes(b"no model")
    with pytest.raises(InvalidError, match="cannot be used"):
        load_encoder(str(folder))
