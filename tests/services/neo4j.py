"""A real Neo4j Community server, run from its Maven jars, and a connection to any Neo4j."""

import os
from pathlib import Path

from neo4j import GraphDatabase
from neo4j.exceptions import DriverError, Neo4jError

from tests.services.provisions import cached_folder, find_program, run_install_step
from tests.services.server import HOST, Server

URI_VARIABLE = "MESH_TEST_NEO4J_URI"
PASSWORD_VARIABLE = "MESH_TEST_NEO4J_PASSWORD"
REMEDY = (
    "`apt-get install maven default-jdk-headless` or `brew install maven` (Java 17 or 21), "
    f"or set {URI_VARIABLE} and {PASSWORD_VARIABLE}"
)
USERNAME = "neo4j"
LAUNCHER = Path(__file__).with_name("neo4j_launcher")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
# These trade peak speed for a short start.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
SETTINGS = """\
server.bolt.enabled=true
server.bolt.listen_address={address}
server.bolt.advertised_address={address}
server.bolt.telemetry.enabled=false
dbms.usage_report.enabled=false
dbms.security.auth_enabled=true
# A test of a wrong password must not lock the next test out.
dbms.security.auth_max_failed_attempts=0
server.memory.pagecache.size=128m
db.tx_log.preallocate=false
"""


def neo4j_classes():
    """Return the cached folder of Neo4j's jars and the compiled launcher."""
    pom, source = LAUNCHER / "pom.xml", LAUNCHER / "Launcher.java"

    def build(folder):
        maven, javac = (find_program(name, remedy=REMEDY) for name in ("mvn", "javac"))
        run_install_step(maven, "-B", "-q", "-f", pom, COPY_JARS, f"-DoutputDirectory={folder}")
        run_install_step(javac, "-proc:none", "-cp", folder / "*", "-d", folder, source)

    return cached_folder("neo4j", [pom, source], build)


class Neo4jServer(Server):
    """Benchmarks that time the server want `quick_start=False` and a larger `heap`."""

    username = USERNAME
    password = "jury-mesh-tests"

    def __init__(self, *, heap="768m", quick_start=True):
        super().__init__()
        self.java_options = [f"-Xmx{heap}", *(QUICK_START if quick_start else ())]

    @property
    def url(self):
        return f"bolt://{HOST}:{self.port}"

    @property
    def test_variables(self):
        return {URI_VARIABLE: self.url, PASSWORD_VARIABLE: self.password}

    def connect(self):
        return Graph(self.url, self.password)

    def prepare(self):
        java = find_program("java", remedy=REMEDY)
        classes = neo4j_classes()
        (self.folder / "neo4j.conf").write_text(SETTINGS.format(address=f"{HOST}:{self.port}"))
        class_path = f"{classes}{os.pathsep}{classes / '*'}"
        return [java, *self.java_options, "-cp", class_path, "Launcher", self.folder, self.password]

    def answers(self):
        try:
            with self.connect() as graph, graph.driver.session() as session:
                session.run("RETURN 1").consume()
        except (DriverError, Neo4jError):
            return False
        return True

    def close(self):
        # An orderly shutdown spends seconds saving data that is about to be removed.
        self.kill()
        super().close()


class Graph:
    """An open connection to a Neo4j whose contents are the tests' to destroy."""

    def __init__(self, uri, password):
        self.uri = uri
        self.username = USERNAME
        self.password = password
        self.driver = GraphDatabase.driver(
            uri, auth=(USERNAME, password), telemetry_disabled=True, connection_timeout=10
        )

    @property
    def env(self):
        """The variables by which the product and its peers find this graph."""
        return {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password,
        }

    def wipe(self):
        """Remove every node, relationship, constraint and index, but for the built-in lookups."""
        with self.driver.session() as session:
            session.run("MATCH (n) DETACH DELETE n").consume()
            for kind, listing in (
                ("CONSTRAINT", "SHOW CONSTRAINTS YIELD name"),
                ("INDEX", "SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP'"),
            ):
                for name in session.run(listing).value("name"):
                    session.run(f"DROP {kind} $name", name=name).consume()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.close()
