"""The parts that every command and the server share, wired from the settings."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from agents.juror import Juror
from agents.profile import JurorProfile
from curation.curator import Curator
from curation.embedding import Embedder
from meetings.bus import LocalBus
from meetings.clerk import Clerk
from meetings.ledger import Ledger
from meetings.notary import Notary
from mesh.jury import build_juror
from mesh.settings import Settings
from protocols.errors import BadInput


@dataclass
class Runtime:
    settings: Settings
    clerk: Clerk
    curator: Curator
    _jurors: dict[tuple[str, JurorProfile], Juror] = field(default_factory=dict)

    @property
    def ledger(self) -> Ledger:
        return self.clerk.ledger

    def juror(self, name: str, profile: JurorProfile) -> Juror:
        """Built once, so that its model stays loaded between meetings."""
        if (name, profile) not in self._jurors:
            self._jurors[name, profile] = build_juror(self.settings, name, profile)
        return self._jurors[name, profile]


@asynccontextmanager
async def open_runtime(settings: Settings) -> AsyncIterator[Runtime]:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot use MESH_HOME {settings.home}: {error.strerror}.") from None
    async with AsyncExitStack() as stack:
        ledger = Ledger(settings.database_url)
        stack.callback(ledger.close)
        clerk = Clerk(ledger, LocalBus(), Notary(settings.signing_key_file))
        stack.push_async_callback(clerk.close)
        embedder = Embedder(settings.home / "embeddings")
        yield Runtime(settings, clerk, Curator(clerk, embedder, settings.home / "indexes"))
