"""The child process that runs the local model: a line of texts in, a line of vectors out."""

import json
import os
import sys

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

_DIMENSIONS = 384


def main(name: str, folder: str) -> None:
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=_DIMENSIONS
    )
    # Half of the cores stay free for answering.
    model = TextEmbedding(name, cache_dir=folder, threads=max(1, (os.cpu_count() or 1) // 2))
    for line in sys.stdin:
        vectors = [vector.tolist() for vector in model.embed(json.loads(line))]
        print(json.dumps(vectors), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
