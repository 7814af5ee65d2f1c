"""Prints the graph as mcp-neo4j-memory reads it. Runs in that package's own environment."""

import asyncio
import os

from mcp_neo4j_memory.neo4j_memory import Neo4jMemory
from neo4j import AsyncGraphDatabase


async def main():
    auth = (os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"])
    async with AsyncGraphDatabase.driver(os.environ["NEO4J_URI"], auth=auth) as driver:
        memory = Neo4jMemory(driver)
        await memory.create_fulltext_index()
        await driver.execute_query("CALL db.awaitIndexes()")
        print((await memory.read_graph()).model_dump_json())


asyncio.run(main())
