"""Jury Mesh's connections to the world: settings, the command line and the service."""

__all__: list[str] = []
