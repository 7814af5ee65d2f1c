"""Memories in Neo4j. A layout reads the graph and plans a patch; one mechanism writes it."""
