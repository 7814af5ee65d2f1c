"""A real Postgres server, and throwaway databases on any Postgres."""

import os
import pwd
import signal
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.services.provisions import Unavailable, find_program
from tests.services.server import HOST, Server

URL_VARIABLE = "MESH_TEST_DATABASE_URL"
REMEDY = f"`apt-get install postgresql` or `brew install postgresql`, or set {URL_VARIABLE}"


class PostgresServer(Server):
    # On SIGTERM Postgres would wait for every client to leave.
    stop_signal = signal.SIGINT

    @property
    def url(self):
        return f"postgresql://postgres@{HOST}:{self.port}/postgres"

    @property
    def test_variables(self):
        return {URL_VARIABLE: self.url}

    def account(self):
        if os.geteuid() != 0:
            return {}
        try:
            owner = pwd.getpwnam("postgres")
        except KeyError:
            raise Unavailable(f"Postgres refuses root, and has no user here: {REMEDY}") from None
        return {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}

    def prepare(self):
        debian_folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        postgres = Path(find_program("postgres", remedy=REMEDY, also_in=debian_folders)).resolve()
        data = self.folder / "data"
        if not data.exists():
            self._create_cluster(postgres.with_name("initdb"), data)
        # Without fsync a commit still outlives a killed process, though not a power cut.
        return [postgres, "-D", data, "-h", HOST, "-p", str(self.port), "-k", "", "-F"]

    def answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _create_cluster(self, initdb, data):
        if account := self.account():
            os.chown(self.folder, account["user"], account["group"])
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [initdb, *options, "--no-sync", data],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **account,
        )


@contextmanager
def fresh_database(server_url):
    """Give the URL of a new, empty database, and drop it afterwards."""
    name = f"mesh_test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
