"""Read published data sets by name. Each is downloaded once from its authors, then cached."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.graph import Graph, noted
from .folders import PAPER_PARTS, read_path
from .read_options import ReadOptions

HOST = "https://raw.githubusercontent.com/"


@dataclass(frozen=True)
class Repository:
    """A GitHub repository that publishes graphs.

    `place` is the path, at a fixed commit, that holds one folder per graph. Each of those folders
    holds the same `files`.
    """

    place: str
    files: tuple[str, ...]
    licence: str


_REED = Repository(
    "bdi-lab/ReED/b7ccf57e585a4ec22dc5b18b581597c1ef3c14bd/data/",
    ("entity2id.txt", "relation2id.txt", *PAPER_PARTS),
    "Data of Lee, Hwang and Whang (github.com/bdi-lab/ReED), under CC BY-NC 4.0: "
    "for non-commercial use, with credit.",
)
_CODEX = Repository(
    "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/",
    ("train.txt", "valid.txt", "valid_negatives.txt", "test.txt", "test_negatives.txt"),
    "Data of Safavi and Koutra (github.com/tsafavi/codex), under the MIT licence. Their "
    "annotators checked the false triples.",
)
# Each graph's repository, and its folder there and in the cache.
GRAPHS = {
    "codex-s": (_CODEX, "codex-s"),
    "UMLS-43": (_REED, "UMLS-43"),
    "CoDEx-M": (_REED, "CoDEx-M_sampled"),
    "FB15K237": (_REED, "FB15K237_sampled"),
}
_FEATURES = {
    "entity": "FB15K237_sampled_txt/ent_feats32.pt",
    "relation": "FB15K237_sampled_txt/rel_feats32.pt",
}


def cache_folder() -> Path:
    """Return the folder for downloads: `PACBOUND_DATA` if it is set, else the user's cache."""
    import pooch

    return Path(os.environ.get("PACBOUND_DATA") or pooch.os_cache("pacbound")).expanduser()


def folder_of(name: str) -> Path:
    """Return the folder in the cache for a published graph."""
    return cache_folder() / GRAPHS[name][1]


def checksums() -> dict[str, str]:
    """Return the expected SHA-256 checksum of each published file, by its path in the cache."""
    lines = Path(__file__).with_name("published.sha256").read_text().splitlines()
    return dict(line.split() for line in lines)


def _fetch(repository: Repository, names: list[str]) -> None:
    """Download the files unless they are already in the cache, and verify their checksums."""
    import pooch

    cache, address = cache_folder(), HOST + repository.place
    store = pooch.Pooch(cache, address, checksums())
    for name in names:
        try:
            store.fetch(name, downloader=pooch.HTTPDownloader(timeout=20))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
            folder = Path(name).parent
            wanted = ", ".join(Path(name).name for name in names)
            raise InputError(
                f"cannot download {name} ({cause}). Get {wanted} from {address}{folder}/ and put "
                f"them in {cache / folder}, or set PACBOUND_DATA to a folder that holds {folder}"
            ) from None


def read_published(name: str) -> Graph:
    """Read a published graph, downloading it to the cache if need be, and note its licence."""
    repository, folder = GRAPHS[name]
    _fetch(repository, [f"{folder}/{file}" for file in repository.files])
    graph = read_path(folder_of(name), ReadOptions())
    return noted(replace(graph, name=name), repository.licence)


def published_features(kind: str) -> NDArray[np.float32]:
    """Return the paper's text features of FB15K237, for the `kind` "entity" or "relation".

    The checksum is verified before torch opens the file.
    """
    import torch

    _fetch(_REED, list(_FEATURES.values()))
    path = cache_folder() / _FEATURES[kind]
    features: NDArray[np.float32] = torch.load(path, "cpu", weights_only=True).float().numpy()
    return features
