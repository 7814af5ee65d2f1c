"""The outside writer: another program that keeps adding to a memory while the jury curates it."""

import fcntl
import json
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

from neo4j.exceptions import DriverError, Neo4jError

from tests.faults.processes import wait_for

COPY = "Keeps bees."
BRIEF, FULL = "Plays the cello.", "Plays the cello in a quartet."
FACTS = ("Fears moths.", "Owns a kayak.", "Was born in Oslo.", "Cooks without salt.")


@contextmanager
def window(path):
    """A file's owner takes no lock, so a write during our final swap can be lost, as documented.
    This lock, which only the harness knows, keeps the writer out of that swap and nothing else."""
    memory = path.parent if path.suffix == ".md" else path
    with memory.with_name(f"{memory.name}.window").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Writer:
    """`written` counts each (subject, text) that the memory acknowledged."""

    def __init__(self, seed):
        self.written = Counter()
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._subjects = 0
        self._extras = []

    def add_subject(self):
        """Work for a jury: three copies, which one decision retires two of, and a covered pair."""
        with self._lock:
            self._subjects += 1
            self._extras = [COPY, *self._random.sample(FACTS, 2)]
            self._random.shuffle(self._extras)
            self._write(f"Person {self._subjects}", [COPY, BRIEF, COPY, FULL, COPY])

    def add_statement(self):
        """Now and then to the subject that is being curated. A slow meeting must not lead to a
        longer docket and so a slower one, so the rest go to subjects of their own."""
        if self._random.random() < 0.3:
            self.interfere()
        else:
            with self._lock:
                self._write(f"Bystander {self.written.total()}", FACTS[:1])

    def interfere(self):
        """Give the subject that is being curated a new fact, or the very text being retired."""
        with self._lock:
            if self._extras:
                self._write(f"Person {self._subjects}", [self._extras.pop()])

    def stamps(self):
        """The memory's own account of the decisions, if it keeps one."""

    def _write(self, subject, texts):
        self.append(subject, texts)
        self.written.update((subject, text) for text in texts)


class FileWriter(Writer):
    """Rewrites the whole file in place, as the reference memory server does."""

    def __init__(self, seed, stem):
        super().__init__(seed)
        self.source = self.path = stem.with_suffix(".jsonl")
        self.path.touch()

    def size(self):
        """Of the file that the next change rewrites."""
        return self.path.stat().st_size

    def append(self, subject, texts):
        with window(self.path):
            entities = self._read()
            entities.setdefault(subject, []).extend(texts)
            lines = (
                {"type": "entity", "name": name, "entityType": "person", "observations": notes}
                for name, notes in entities.items()
            )
            self.path.write_text("\n".join(map(json.dumps, lines)))

    def contents(self):
        return Counter((name, text) for name, notes in self._read().items() for text in notes)

    def _read(self):
        records = map(json.loads, self.path.read_text().splitlines())
        return {record["name"]: record["observations"] for record in records}


class MarkdownWriter(Writer):
    """Appends bullets to a folder that has a file for each subject, as a coding agent does."""

    def __init__(self, seed, folder):
        super().__init__(seed)
        self.source = folder
        folder.mkdir()

    def size(self):
        return (self.source / f"Person {self._subjects}.md").stat().st_size

    def append(self, subject, texts):
        path = self.source / f"{subject}.md"
        with window(path), path.open("a") as file:
            # Without an owner, the same words in two files would be a pair for the jury.
            head = "" if file.tell() else f"---\nuser_id: {subject}\n---\n"
            file.write(head + "".join(f"- {text}\n" for text in texts))

    def contents(self):
        return Counter(
            (path.stem, line.removeprefix("- "))
            for path in self.source.glob("*.md")
            for line in path.read_text().splitlines()[3:]
        )


class GraphWriter(Writer):
    """Numbers its writes, so that it can repeat one whose answer was lost with Neo4j."""

    APPEND = """
        MERGE (n:Memory:person {name: $subject})
        ON CREATE SET n.type = 'person', n.observations = [], n.write = -1
        SET n.write = n.write + 0
        WITH n WHERE n.write < $write
        SET n.observations = n.observations + $texts, n.write = $write
    """

    def __init__(self, seed, graph):
        super().__init__(seed)
        self.source = graph.uri
        self._driver = graph.driver

    def append(self, subject, texts):
        self._run(self.APPEND, subject=subject, texts=texts, write=self.written.total())

    def contents(self):
        rows = self._run("MATCH (n:Memory) UNWIND n.observations AS text RETURN n.name, text")
        return Counter(map(tuple, rows))

    def stamps(self):
        return sorted(
            map(tuple, self._run("MATCH (d:CurationDecision) RETURN d.decisionId, d.status"))
        )

    def _run(self, query, **parameters):
        def attempt():
            try:
                with self._driver.session() as session:
                    return [session.run(query, parameters).values()]
            except (DriverError, Neo4jError):
                time.sleep(0.5)

        return wait_for("An answer from Neo4j", attempt, 600)[0]
