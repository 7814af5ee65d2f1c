"""Prints one group as graphiti-core reads it. Runs in that package's own environment."""

import asyncio
import json
import os
import sys

from graphiti_core.driver.neo4j_driver import Neo4jDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.errors import GroupsEdgesNotFoundError
from graphiti_core.nodes import EntityNode


async def read_group(driver, group_id):
    try:
        nodes = await EntityNode.get_by_group_ids(driver, [group_id])
        try:
            edges = await EntityEdge.get_by_group_ids(driver, [group_id])
        except GroupsEdgesNotFoundError:
            edges = []
    finally:
        await driver.close()
    return {
        "nodes": [node.model_dump(mode="json", fallback=str) for node in nodes],
        "edges": [edge.model_dump(mode="json", fallback=str) for edge in edges],
    }


# Made outside the event loop: inside one, the driver starts to build Graphiti's indexes.
driver = Neo4jDriver(*(os.environ[f"NEO4J_{part}"] for part in ("URI", "USERNAME", "PASSWORD")))
print(json.dumps(asyncio.run(read_group(driver, sys.argv[1]))))
