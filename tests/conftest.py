"""Keeps every test away from the user's settings and keys, and lends it real services."""

import os
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.services import programs, readers
from tests.services.provisions import Unavailable, exclusive

USERS_VARIABLES = ("MESH_CONFIG", "MESH_*_URL", "MESH_*TOKEN", "NEO4J_*", "*_API_KEY")
QUIET_VARIABLES = {
    "DO_NOT_TRACK": "1",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    # In its default mode litellm would bring the keys back from a .env file.
    "LITELLM_MODE": "PRODUCTION",
    "ORT_DISABLE_TELEMETRY": "1",
}

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def isolate(patch):
    for name in list(os.environ):
        if any(fnmatchcase(name, pattern) for pattern in USERS_VARIABLES):
            patch.delenv(name)
    for name, value in QUIET_VARIABLES.items():
        patch.setenv(name, value)


def pytest_configure(config):
    # Imports and fixtures of a wider scope run before any test's own fixtures.
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    live = "MESH_LIVE_JURY" in os.environ  # Only tests/live is given these back.
    config.live_keys = {k: v for k, v in os.environ.items() if live and k.endswith("_API_KEY")}
    isolate(patch)


def own_config_folder(patch, folder):
    """Hide the user's mesh.toml, but not the settings that say where packages come from."""
    real = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for installer in ("pip", "uv"):
        if (real / installer).exists():
            (folder / installer).symlink_to((real / installer).resolve())
    patch.setenv("XDG_CONFIG_HOME", str(folder))


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MESH_HOME", str(tmp_path_factory.mktemp("session-home")))
        own_config_folder(patch, tmp_path_factory.mktemp("session-config"))
        yield


@pytest.fixture(autouse=True)
def mesh_home(tmp_path_factory):
    """The test's own MESH_HOME. It is outside `tmp_path`, which therefore starts empty."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        patch.setenv("MESH_HOME", str(home))
        own_config_folder(patch, tmp_path_factory.mktemp("config"))
        yield home


@contextmanager
def required():
    """Turn a missing service into a failure in CI, and into a skip anywhere else."""
    try:
        yield
    except Unavailable as lack:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(str(lack), pytrace=False)
        pytest.skip(str(lack))


@contextmanager
def address_of(variable, server_class):
    """Give the address in `variable`, or else that of a server started for this process."""
    if url := os.environ.get(variable):
        yield url
    else:
        with required(), server_class() as server:
            yield server.url


# Each client library is imported by its own fixtures, so that other tests start quickly.


@pytest.fixture(scope="session")
def _redis_server_url():
    from tests.services.redis import URL_VARIABLE, RedisServer

    with address_of(URL_VARIABLE, RedisServer) as url:
        yield url


@pytest.fixture
def redis_url(_redis_server_url):
    """An empty Redis database. Workers that were pointed at the same one take turns."""
    from tests.services.redis import empty_database

    with exclusive(_redis_server_url):
        empty_database(_redis_server_url)
        yield _redis_server_url


@pytest.fixture(scope="session")
def _postgres_server_url():
    from tests.services.postgres import URL_VARIABLE, PostgresServer

    with address_of(URL_VARIABLE, PostgresServer) as url:
        yield url


@pytest.fixture
def postgres_url(_postgres_server_url):
    """A new Postgres database, as a plain postgresql:// URL."""
    from tests.services.postgres import fresh_database

    with fresh_database(_postgres_server_url) as url:
        yield url


@pytest.fixture(scope="session")
def neo4j_server():
    """The Neo4j that was started for this process, or None if the tests were pointed at one."""
    from tests.services.neo4j import URI_VARIABLE, Neo4jServer

    if os.environ.get(URI_VARIABLE):
        yield None
    else:
        with required(), Neo4jServer() as server:
            yield server


@pytest.fixture(scope="session")
def _neo4j_login(neo4j_server):
    from tests.services.neo4j import PASSWORD_VARIABLE, URI_VARIABLE, Neo4jServer

    if neo4j_server:
        return neo4j_server.url, neo4j_server.password
    return os.environ[URI_VARIABLE], os.environ.get(PASSWORD_VARIABLE) or Neo4jServer.password


@pytest.fixture
def neo4j(_neo4j_login):
    """An empty Neo4j graph. Workers that were pointed at the same one take turns."""
    from tests.services.neo4j import Graph

    uri, password = _neo4j_login
    with exclusive(uri), Graph(uri, password) as graph:
        graph.wipe()
        yield graph


@pytest.fixture(scope="session")
def chromium_path():
    with required():
        return programs.find_chromium()


@pytest.fixture(scope="session")
def compose_command():
    """The words that run Docker Compose, as a list."""
    with required():
        return programs.find_compose()


@pytest.fixture(scope="session")
def node_peers():
    with required():
        return readers.node_peers()


@pytest.fixture(scope="session")
def read_with_memory_server(node_peers):
    return readers.read_with_memory_server


@pytest.fixture(scope="session")
def read_with_neo4j_memory():
    with required():
        readers.peer_python("mcp-neo4j-memory")
    return readers.read_with_neo4j_memory


@pytest.fixture(scope="session")
def read_with_graphiti():
    with required():
        readers.peer_python("graphiti-core")
    return readers.read_with_graphiti
