"""Encoded texts on disk, so that training encodes each only once, in bounded memory."""

import os
import threading
from tempfile import TemporaryFile

import numpy as np


class FeatureCache:
    """The file has no name, and the operating system removes it when the process ends."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 (it lives as long as the cache)
        self._places: dict[bytes, tuple[int, tuple[int, ...]]] = {}
        self._lock = threading.Lock()
        self.process, self.size = os.getpid(), 0

    def __del__(self) -> None:
        self._file.close()

    def get(self, key: bytes) -> np.ndarray | None:
        if key not in self._places:
            return None
        offset, shape = self._places[key]
        features = np.empty(shape, np.float16)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(features.reshape(-1).data)
        return features

    def add(self, key: bytes, features: np.ndarray) -> None:
        """`features` are float16."""
        with self._lock:
            self._file.seek(self.size)
            self._file.write(features.tobytes())
            self._file.flush()  # Or a forked process would write the buffer again.
            self._places[key] = self.size, features.shape
            self.size += features.nbytes
