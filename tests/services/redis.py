"""A real Redis server."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.services.provisions import find_program
from tests.services.server import HOST, Server

URL_VARIABLE = "MESH_TEST_REDIS_URL"


class RedisServer(Server):
    """Keeps an append-only file, so that its data outlives `kill`, unless `durable` is off."""

    def __init__(self, *, durable=True):
        super().__init__()
        self.durable = durable

    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    @property
    def test_variables(self):
        return {URL_VARIABLE: self.url}

    def prepare(self):
        remedy = f"`apt-get install redis-server` or `brew install redis`, or set {URL_VARIABLE}"
        return [
            find_program("redis-server", remedy=remedy),
            *("--bind", HOST, "--port", str(self.port), "--dir", self.folder),
            *("--save", "", "--appendonly", "yes" if self.durable else "no"),
        ]

    def answers(self):
        try:
            with redis.Redis(HOST, self.port, retry=Retry(NoBackoff(), 0)) as client:
                return client.ping()
        except (redis.ConnectionError, redis.TimeoutError):
            return False


def empty_database(url):
    with redis.Redis.from_url(url) as client:
        client.flushdb()
