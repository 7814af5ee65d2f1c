"""The mesh between processes: the Redis bus, presence, messages, invitations and seats."""
