"""The HTTP side of `mesh serve`: REST, the WebSocket feed, health, metrics and the viewer."""
