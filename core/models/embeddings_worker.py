"""The child process that runs the local model: a line of texts in, a line of vectors out."""

import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from huggingface_hub import snapshot_download

_DIMENSIONS = 384
_FILES = [
    "config.json",
    "onnx/model.onnx",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]


def fetch(name: str, folder: str) -> str:
    """Left to fastembed, a machine with no network would retry for 40 seconds before it failed."""
    download = partial(snapshot_download, name, cache_dir=folder, allow_patterns=_FILES)
    with suppress(FileNotFoundError):
        cached = str(download(local_files_only=True))
        if all(Path(cached, file).exists() for file in _FILES):
            return cached
    return str(download())


def main(name: str, folder: str) -> None:
    path = fetch(name, folder)
    # Only now, so that a failed download is known before this slow import.
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=_DIMENSIONS
    )
    # Half of the cores stay free for answering.
    threads = max(1, (os.cpu_count() or 1) // 2)
    model = TextEmbedding(name, cache_dir=folder, threads=threads, specific_model_path=path)
    for line in sys.stdin:
        # As bytes, since writing and reading the digits takes a millisecond for each vector.
        vectors = [v.astype("float32").tobytes().hex() for v in model.embed(json.loads(line))]
        print(json.dumps(vectors), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
