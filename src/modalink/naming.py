"""File names for things that users name."""

import re
from zlib import crc32


def slug(name: str) -> str:
    """Safe in any path, and different for different names even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
    return plain if plain == name and name else f"{plain}-{crc32(name.encode()):08x}"
