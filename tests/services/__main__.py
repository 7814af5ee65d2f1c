"""Runs one server until interrupted, for many test runs to share, or fills the caches."""

import argparse
import signal
import sys
from contextlib import suppress

from tests.services.neo4j import Neo4jServer, neo4j_classes
from tests.services.postgres import PostgresServer
from tests.services.programs import find_compose, install_compose
from tests.services.provisions import Unavailable
from tests.services.readers import node_peers, peer_python
from tests.services.redis import RedisServer

SERVERS = {"neo4j": Neo4jServer, "postgres": PostgresServer, "redis": RedisServer}


def prepare():
    """Download everything now, so that no test spends its time limit on it."""
    print(neo4j_classes())
    print(node_peers())
    print(peer_python("mcp-neo4j-memory"))
    print(peer_python("graphiti-core"))
    try:
        find_compose()
    except Unavailable:
        install_compose()
    print(*find_compose())


def serve(server):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), server:
        for name, value in server.test_variables.items():
            print(f"export {name}={value}", flush=True)
        sys.exit(server.process.wait())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.services", description=__doc__)
    parser.add_argument("what", choices=[*SERVERS, "prepare"])
    what = parser.parse_args().what
    try:
        if what == "prepare":
            prepare()
        else:
            serve(SERVERS[what]())
    except Unavailable as lack:
        sys.exit(str(lack))


if __name__ == "__main__":
    main()
