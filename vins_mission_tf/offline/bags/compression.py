"""The compression formats of bags. A library is imported only for a bag that needs it."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The module and the class for each method.
DECOMPRESSORS = {
    "zstd": (ZSTD_MODULE, "ZstdDecompressor"),
    "lz4": ("lz4.frame", "LZ4FrameDecompressor"),
    "bz2": ("bz2", "BZ2Decompressor"),
}


def decompressor(method: str) -> Any:
    module, name = DECOMPRESSORS[method]
    return getattr(import_module(module), name)()


def open_zstd(path: Path) -> Any:
    return import_module(ZSTD_MODULE).open(path)


def decompress_prefix(method: str, data: bytes) -> bytes:
    """Decompresses as much as possible of a stream that may be cut short."""
    return bytes(decompressor(method).decompress(data)) if method in DECOMPRESSORS else data
