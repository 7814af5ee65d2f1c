"""Choosing jurors, and equipping them with evidence and tools."""
