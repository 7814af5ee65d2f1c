"""Fetching a model's files by name: once, with progress, and with no request once cached."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from protocols.errors import Unavailable


def model_files(model: str, names: Sequence[str]) -> list[Path]:
    """The local path of each named file of a Hugging Face model, downloading what is missing."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return [_cached(model, name) or _download(model, name) for name in names]


@contextmanager
def loading(model: str, folder: Path) -> Iterator[None]:
    """Name the folder when a model's downloaded files turn out to be damaged."""
    try:
        yield
    except Exception as error:  # The model libraries raise a bare Exception for this.
        raise Unavailable(
            f"The model {model} in {folder} cannot be loaded: {error}. "
            "Its files are damaged or have changed. Delete the model's folder in the cache to "
            "download it again; if that does not help, upgrade Jury Mesh."
        ) from error


def _cached(model: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, name)
    return Path(found) if isinstance(found, str) else None


def _download(model: str, name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    print(f"Downloading {name} of {model} (first use only)", file=sys.stderr)
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The client raises its own, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(
            f"The model {model} is not in {constants.HF_HUB_CACHE}, and its {name} could not be "
            f"downloaded: {cause} Run once with a connection, or set HF_HUB_CACHE to a folder "
            "that holds the model."
        ) from error
