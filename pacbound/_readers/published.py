"""The paper's data by name: downloaded once from the authors' repository, then cached."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._base.errors import InputError
from .._graphs.graph import Graph, noted
from .folders import PAPER_PARTS, read_folder
from .options import ReadOptions

COMMIT = "b7ccf57e585a4ec22dc5b18b581597c1ef3c14bd"
ADDRESS = f"https://raw.githubusercontent.com/bdi-lab/ReED/{COMMIT}/data/"
FOLDERS = {"UMLS-43": "UMLS-43", "CoDEx-M": "CoDEx-M_sampled", "FB15K237": "FB15K237_sampled"}
LICENCE = (
    "Data of Lee, Hwang and Whang (github.com/bdi-lab/ReED), under CC BY-NC 4.0: "
    "for non-commercial use, with credit."
)
_FEATURES = {
    "entity": "FB15K237_sampled_txt/ent_feats32.pt",
    "relation": "FB15K237_sampled_txt/rel_feats32.pt",
}


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("PACBOUND_DATA") or pooch.os_cache("pacbound"))


def checksums() -> dict[str, str]:
    lines = Path(__file__).with_name("published.sha256").read_text().splitlines()
    return {name.removeprefix("data/"): digest for name, digest in map(str.split, lines)}


def _fetch(names: list[str]) -> None:
    import pooch

    cache, known = cache_folder(), checksums()
    store = pooch.Pooch(cache, ADDRESS, known)
    for name in names:
        try:
            store.fetch(name, downloader=pooch.HTTPDownloader(timeout=20))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
            folder = Path(name).parent
            wanted = ", ".join(Path(name).name for name in names)
            raise InputError(
                f"cannot download {name} ({cause}). Get {wanted} from {ADDRESS}{folder}/ and put "
                f"them in {cache / folder}, or set PACBOUND_DATA to a folder that holds {folder}"
            ) from None


def read_published(name: str) -> Graph:
    files = ["entity2id.txt", "relation2id.txt", *PAPER_PARTS]
    _fetch([f"{FOLDERS[name]}/{file}" for file in files])
    graph = read_folder(cache_folder() / FOLDERS[name], ReadOptions())
    return noted(replace(graph, name=name), LICENCE)


def published_features(kind: str) -> NDArray[np.float32]:
    """FB15K237's text features. The checksum is verified before torch opens the tensor."""
    import torch

    _fetch(list(_FEATURES.values()))
    path = cache_folder() / _FEATURES[kind]
    features: NDArray[np.float32] = torch.load(path, "cpu", weights_only=True).float().numpy()
    return features
