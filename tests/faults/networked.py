"""Faults in production's set-up: two servers, three workers, Redis, Postgres and Neo4j."""

from tests.faults.harness import Harness
from tests.faults.memories import GraphWriter
from tests.faults.processes import AFTER_WRITE, BEFORE_WRITE
from tests.services.postgres import PostgresServer
from tests.services.redis import RedisServer

# Each juror has two replicas, so a seat can be taken over.
WORKERS = (("Ada", "Ben"), ("Ben", "Cy"), ("Cy", "Ada"))


class Networked(Harness):
    """`graph` is an empty Neo4j. Only the faults that kill or pause it need its `server`."""

    def __init__(self, folder, seed, graph, server=None, *, reading):
        super().__init__(folder, seed, reading=reading)
        self._graph, self._neo4j = graph, server

    def set_up(self):
        self._redis = self.enter_context(RedisServer(durable=False))
        self._postgres = self.enter_context(PostgresServer())
        self.environment |= self._graph.env
        self.environment["MESH_REDIS_URL"] = self._redis.url
        self.environment["MESH_DATABASE_URL"] = self._postgres.url
        self.open(GraphWriter(self.seed, self._graph), servers=2)
        self._workers = [
            self.daemon(f"worker-{number}", "juror", *names)
            for number, names in enumerate(WORKERS, 1)
        ]

    def kill_server(self):
        return self._kill_some(self.servers)

    def kill_worker(self):
        return self._kill_some(self._workers)

    def kill_redis(self):
        return self._kill(self._redis)

    def kill_postgres(self):
        return self._kill(self._postgres)

    def kill_neo4j(self):
        return self._kill(self._neo4j)

    def kill_server_before_write(self):
        return self._kill_at(BEFORE_WRITE)

    def kill_server_after_write(self):
        return self._kill_at(AFTER_WRITE)

    def kill_postgres_at_write(self):
        return self._kill_at(self.random.choice((BEFORE_WRITE, AFTER_WRITE)), self._postgres)

    def kill_neo4j_at_write(self):
        return self._kill_at(self.random.choice((BEFORE_WRITE, AFTER_WRITE)), self._neo4j)

    def pause_worker(self):
        return self.pause(self.random.choice(self._workers))

    def pause_redis(self):
        return self.pause(self._redis)

    def pause_postgres(self):
        return self.pause(self._postgres, at_writes=True)

    def pause_neo4j(self):
        return self.pause(self._neo4j, at_writes=True)

    def _kill_some(self, processes):
        """One of them, or a time in five, all at once."""
        victims = processes if self.random.random() < 0.2 else [self.random.choice(processes)]
        self._kill(*victims)
        return ", ".join(each.name for each in victims)

    def _kill(self, *victims):
        self.any_moment()
        self.crash(*victims)
        return "at a random moment"

    def _kill_at(self, point, victim=None):
        trap = self.trap("serve", point)
        host = trap.catch(self.servers)
        self.writers["shared"].interfere()
        self.crash(victim or host, trap=trap)
        return point
