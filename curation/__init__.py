"""What to decide about a memory, and carrying it out."""

__all__: list[str] = []
