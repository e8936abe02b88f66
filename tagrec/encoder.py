"""The sentence encoder, which turns a text into a vector on this machine."""

import os
from functools import cache
from hashlib import file_digest
from pathlib import Path

import numpy as np

from tagrec.domain.errors import InvalidError, UnavailableError

TOKENIZER, MODELS = "tokenizer.json", ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS, MOST_CHARACTERS = 128, 2000
LENGTH = 127 / 0.3  # of each vector. Nearly all parts of a unit vector are below 0.3, and so fit in a byte


class Encoder:
    """Safe to share between threads. Each text is encoded alone, as in 8 bits a batch would change it."""

    def __init__(self, name: str, tokenizer: Path, model: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import starts sending reports to its makers
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        rules = Tokenizer.from_file(str(tokenizer))
        rules.padding, rules.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = rules.compile()
        with model.open("rb") as file:
            self.checksum = file_digest(file, "sha256").hexdigest()[:16]
        self.dimensions = len(self.encode("a"))

    def encode(self, text: str) -> bytes:
        """The direction of its tokens' mean vector, as a signed byte for each dimension."""
        ids = np.array([self._tokenizer.encode(text[:MOST_CHARACTERS]).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0].sum(axis=0)
        scaled = np.rint(total * (LENGTH / np.sqrt(total @ total)))
        return bytes(np.minimum(np.maximum(scaled, -127), 127).astype(np.int8))


@cache
def load_encoder(name: str) -> Encoder:
    """From a folder, or else from the model hub, which is asked only for what was never fetched."""
    if os.path.isdir(name):  # noqa: PTH112 (Path's own raises for some names)
        name, files = str(Path(name).resolve()), _in_folder(Path(name))
    else:
        files = _from_hub(name)
    try:
        return Encoder(name, *files)
    except Exception as error:  # both libraries raise plain exceptions
        raise InvalidError(f"the encoder {name} cannot be used: {_cause(error)}") from None


def _in_folder(folder: Path) -> tuple[Path, Path]:
    model = next(filter(Path.is_file, map(folder.joinpath, MODELS)), None)
    if not (model and (folder / TOKENIZER).is_file()):
        raise InvalidError(f"the encoder's folder {folder} must hold {TOKENIZER} and {' or '.join(MODELS)}")
    return folder / TOKENIZER, model


def _from_hub(name: str) -> tuple[Path, Path]:
    from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache

    def cached(file: str) -> Path | None:
        return Path(path) if isinstance(path := try_to_load_from_cache(name, file), str) else None

    try:
        if (tokenizer := cached(TOKENIZER)) and (model := next(filter(None, map(cached, MODELS)), None)):
            return tokenizer, model
        tokenizer = Path(hf_hub_download(name, TOKENIZER))
        file = next((file for file in MODELS if file_exists(name, file)), MODELS[0])
        return tokenizer, Path(hf_hub_download(name, file))
    except Exception as error:  # of the hub, of its HTTP client or of the disk
        problem = f"the encoder {name} is no folder, and cannot be fetched: {_cause(error)}"
        raise UnavailableError(problem) from None


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
