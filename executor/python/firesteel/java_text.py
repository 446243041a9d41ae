"""The text that a Python value becomes where classic Spark wants a string: Java's `toString`."""

from __future__ import annotations

import math
import struct
from decimal import Decimal


def java_text(value: object) -> str:
    """Keeps Python's text for tuples and bytes, where Java's is only an address, and for dates."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _double_text(value)
    if isinstance(value, list):
        return "[" + ", ".join(map(java_text, value)) + "]"
    if isinstance(value, dict):
        entries = (f"{java_text(key)}={java_text(value[key])}" for key in _hash_map_order([*value]))
        return "{" + ", ".join(entries) + "}"
    return str(value)


def _double_text(value: float) -> str:
    if not math.isfinite(value):
        return str(Decimal(value))
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return str(value)
    digits, exponent = f"{Decimal(str(value)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _hash_map_order(keys: list[object]) -> list[object]:
    """The JVM unpickles a dict backwards into one `HashMap`, and copies that into a snug one.

    The order may differ from Java's where more than eight keys share a bucket.
    """
    hashed = [(_hash_code(key) & 0xFFFFFFFF, key) for key in reversed(keys)]
    grown, snug = max(16, math.ceil(len(keys) / 0.75)), int(len(keys) / 0.75 + 1)
    for capacity in (grown, snug):
        buckets = 1 << (capacity - 1).bit_length()
        hashed.sort(key=lambda entry: (entry[0] ^ entry[0] >> 16) % buckets)
    return [key for _, key in hashed]


def _hash_code(key: object) -> int:
    if isinstance(key, bool):
        return 1231 if key else 1237
    if isinstance(key, float):
        (bits,) = struct.unpack(">Q", struct.pack(">d", key))
        return int(bits ^ bits >> 32)
    if isinstance(key, int):
        return key if -(1 << 31) <= key < 1 << 31 else key ^ key >> 32
    code = 0
    if isinstance(key, str):
        for (unit,) in struct.iter_unpack(">H", key.encode("utf-16-be", "surrogatepass")):
            code = (31 * code + unit) & 0xFFFFFFFF
    return code
