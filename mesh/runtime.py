"""The parts that every command and the server share, wired from the settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from agents.juror import Juror
from agents.llm.profile import JurorProfile
from curation.curator import Curator
from curation.inference.embedding import Embedder
from meetings.bus import Bus, LocalBus
from meetings.clerk import Clerk
from meetings.ledger import Ledger
from meetings.notary import Notary
from mesh.jury.evidence_sources import ConfiguredEvidence
from mesh.jury.roster import reserved_names, roster
from mesh.jury.selection import Jury, build_juror
from mesh.network.presence import Presence
from mesh.settings import Settings
from protocols.errors import BadInput

if TYPE_CHECKING:
    from mesh.network.redis_link import RedisLink


@dataclass
class Runtime:
    settings: Settings
    clerk: Clerk
    curator: Curator
    redis: "RedisLink | None" = None
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when a server begins to shut down, so that long waits can end first."""
    _jurors: dict[tuple[str, JurorProfile], Juror] = field(default_factory=dict)

    @property
    def ledger(self) -> Ledger:
        return self.clerk.ledger

    @cached_property
    def presence(self) -> Presence:
        return Presence(self.ledger)

    @cached_property
    def evidence(self) -> ConfiguredEvidence:
        return ConfiguredEvidence(self.settings, self.curator)

    async def roster(self) -> Jury:
        """Every juror that can be seated here."""
        return await roster(self.settings, self.ledger)

    async def reserved_names(self) -> set[str]:
        return await reserved_names(self.settings, self.ledger)

    def juror(self, name: str, profile: JurorProfile) -> Juror:
        """Build a juror once, so that its model stays loaded between meetings."""
        if (name, profile) not in self._jurors:
            self._jurors[name, profile] = build_juror(self.settings, name, profile, self.evidence)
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
        bus, redis = await _open_bus(settings, stack)
        notary, secret = Notary(settings.signing_key_file), settings.env.worker_secret
        workers_secret = secret.get_secret_value() if secret else ""
        clerk = Clerk(ledger, bus, notary, home=settings.home, workers_secret=workers_secret)
        stack.push_async_callback(clerk.close)
        await ledger.register.open_if_ours()
        embedder = Embedder(settings.home / "embeddings")
        stack.callback(embedder.close)
        curator = Curator(clerk, embedder, settings.home / "indexes")
        runtime = Runtime(settings, clerk, curator, redis)
        stack.push_async_callback(runtime.evidence.close)
        yield runtime


async def _open_bus(settings: Settings, stack: AsyncExitStack) -> "tuple[Bus, RedisLink | None]":
    if settings.env.redis_url is None:
        return LocalBus(), None
    from mesh.network.redis_bus import RedisBus
    from mesh.network.redis_link import RedisLink

    link = RedisLink(settings.env.redis_url.get_secret_value())
    stack.push_async_callback(link.close)
    bus = RedisBus(link)
    await stack.enter_async_context(bus.running())
    return bus, link
