"""The sentence encoder, which turns a text into a vector on this machine."""

import os
import re
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from tagrec.domain.errors import InvalidError, UnavailableError

TOKENIZER = "tokenizer.json"
MODELS = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"  # best first
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
UNKNOWN_TOKENS = "[UNK]", "<unk>"  # in BERT's vocabulary, and in SentencePiece's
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
        self._unknown = {*map(self._tokenizer.token_to_id, UNKNOWN_TOKENS)}
        self._frame = len(self._tokenizer.encode("").ids)  # the tokens around every text
        self.checksum = sha256(tokenizer.read_bytes() + model.read_bytes()).hexdigest()[:16]
        self.dimensions = len(self.encode("a"))

    def encode(self, text: str) -> bytes:
        """The direction of its tokens' mean vector, as a signed byte for each dimension.

        It is empty if no more than half of them are known, as all such texts would seem alike.
        """
        tokens = self._tokenizer.encode(text[:MOST_CHARACTERS]).ids
        if 2 * sum(map(self._unknown.__contains__, tokens)) >= len(tokens) - self._frame:
            return b""
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0].sum(axis=0)
        scaled = np.rint(total * (LENGTH / np.sqrt(total @ total)))
        return bytes(np.minimum(np.maximum(scaled, -127), 127).astype(np.int8))


@cache
def load_encoder(name: str) -> Encoder:
    """From a folder, or else from the model hub, which is asked only for what was never fetched."""
    if os.path.isdir(name):  # noqa: PTH112 (Path's own raises for some names)
        name, files = str(Path(name).resolve()), _in_folder(Path(name))
    elif HUB_NAME.fullmatch(name):
        files = _from_hub(name)
    else:
        raise InvalidError(f"the encoder's folder {name} does not exist: name another in TAGREC_ENCODER")
    try:
        return Encoder(name, *files)
    except Exception as error:  # both libraries raise plain exceptions
        raise InvalidError(f"the encoder {name} cannot be used: {_cause(error)}") from None


def _in_folder(folder: Path) -> tuple[Path, Path]:
    model = next(filter(Path.is_file, map(folder.joinpath, MODELS)), None)
    if not (model and (folder / TOKENIZER).is_file()):
        raise InvalidError(
            f"the encoder's folder {folder} must hold {TOKENIZER} and one of {', '.join(MODELS)}"
        )
    return folder / TOKENIZER, model


def _from_hub(name: str) -> tuple[Path, Path]:
    from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache

    def cached(file: str) -> Path | None:
        return Path(path) if isinstance(path := try_to_load_from_cache(name, file), str) else None

    try:
        if (tokenizer := cached(TOKENIZER)) and (model := next(filter(None, map(cached, MODELS)), None)):
            return tokenizer, model
        # With no connection this fails at once, where a download would retry for half a minute.
        if file := next((file for file in MODELS if file_exists(name, file)), None):
            return Path(hf_hub_download(name, TOKENIZER)), Path(hf_hub_download(name, file))
        cause = "the hub has no ONNX model of that name"
    except Exception as error:  # of the hub, of its HTTP client or of the disk
        cause = _cause(error)
    raise UnavailableError(
        f"the encoder {name} cannot be fetched ({cause}): set TAGREC_ENCODER to a folder that holds it"
    )


def _cause(error: Exception) -> str:
    """Its first sentence."""
    return re.split(r"\.\s|\n", str(error).strip())[0]
