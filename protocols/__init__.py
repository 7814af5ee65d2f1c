"""The rules of order. No I/O, no clock and no randomness of its own."""

__all__: list[str] = []
