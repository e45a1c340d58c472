"""The compression formats of bags."""

import bz2
import sys

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "decompress_prefix", "zstd"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def decompress_prefix(method: str, data: bytes) -> bytes:
    """As much as can be had from a stream that may be cut short."""
    streams = {
        "zstd": zstd.ZstdDecompressor,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "bz2": bz2.BZ2Decompressor,
    }
    return bytes(streams[method]().decompress(data)) if method in streams else data
