"""The rules that choose the validation images of data without a validation split."""

import os
import unicodedata
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from yolozoo.data.image_hashes import HASH_DTYPE, Hashes, hash_bytes

HoldOutRule = Literal["name", "position"]

HELD_OUT_FRACTION = 0.1
_MAX_HELD_OUT_BY_POSITION = 5000


def hash_names(files: NDArray[np.bytes_]) -> Hashes:
    """Return a hash of each file's name, without its directory, extension and letter case."""
    names = (os.fsdecode(file).rpartition(os.sep)[2] for file in files.tolist())
    stems = (unicodedata.normalize("NFC", name.rsplit(".", 1)[0]).casefold() for name in names)
    hashes = [hash_bytes(stem.encode(errors="surrogatepass")) for stem in stems]
    return np.array(hashes, HASH_DTYPE)


def select_by_name(files: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    """Return the mask of held-out images. Each entry depends on that file's name alone."""
    return hash_names(files) < HELD_OUT_FRACTION * 2**64


def select_held_out(files: NDArray[np.bytes_], rule: HoldOutRule) -> NDArray[np.bool_]:
    """Return the mask of held-out images among two or more, with at least one on each side."""
    count = max(round(len(files) * HELD_OUT_FRACTION), 1)
    if rule == "position":
        # RandomState, unlike Generator, promises the same numbers in every NumPy version.
        order = np.random.RandomState(0).permutation(len(files))
        count = min(count, _MAX_HELD_OUT_BY_POSITION)
    else:
        mask = select_by_name(files)
        if mask.any() and not mask.all():
            return mask
        order = np.argsort(hash_names(files), kind="stable")  # too few names to fill both sides
    return np.isin(np.arange(len(files)), order[:count])
