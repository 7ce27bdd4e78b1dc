"""A stand-in for an attention backend."""

SHARES_METADATA = False
