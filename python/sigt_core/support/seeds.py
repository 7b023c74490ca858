"""Seeds that depend on what they are for, not on the order of the work."""

from hashlib import blake2b


def derive_seed(base: int, *purpose: str | int) -> int:
    """A seed in 31 bits, which any language can read."""
    text = "\n".join(map(str, (base, *purpose)))
    digest = blake2b(text.encode(errors="backslashreplace"), digest_size=4).digest()
    return int.from_bytes(digest, "big") >> 1
