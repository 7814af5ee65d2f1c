"""Setting a user up: finding their memories and clients, and writing settings and a service."""
