"""The commented mesh.toml that `mesh init` writes."""

from collections.abc import Mapping, Sequence

import tomlkit

from curation.kinds import KINDS
from curation.stores import MemorySource
from mesh.jury.selection import Jury
from mesh.settings import MeetingDefaults

_TEXT = """\
# Settings for Jury Mesh. `mesh doctor` checks them, and `mesh schedule list` shows the times.

# The memory that MCP clients use when they name none.
{default}
# What is curated. A name here can stand for its path, as in `mesh curate NAME`.
{memories}
{jurors}
[meetings]
# What juries look for. The local panel judges statements only.
# All kinds: {all_kinds}.
{kinds}# A meeting stops at this many changes, and at this cost.
max_changes = {defaults.max_changes}
budget = {{ usd = {defaults.budget.usd} }}

# To have each meeting's digest posted to a chat channel:
# [webhook]
# url_env = "SLACK_HOOK_URL"
# format = "slack"
"""
_NAMED_JURY = "# The jury. Keys stay in the environment: this file only names their variables.\n"
_NO_JURY = """\
# No jurors are named, so the local panel sits until a provider's key is set. To name one:
# [jurors.Claude]
# model = "anthropic/claude-haiku-4-5"
# api_key_env = "ANTHROPIC_API_KEY"
"""


def settings_text(memories: Mapping[str, MemorySource], jury: Jury, kinds: Sequence[str]) -> str:
    sources = {name: {"source": source.source} for name, source in memories.items()}
    jurors = {name: profile.model_dump(exclude_defaults=True) for name, profile in jury.items()}
    return _TEXT.format(
        default=tomlkit.dumps({"default_memory": next(iter(memories))}),
        memories=tomlkit.dumps({"memories": sources}),
        jurors=_NAMED_JURY + tomlkit.dumps({"jurors": jurors}) if jury else _NO_JURY,
        all_kinds=", ".join(KINDS),
        kinds=tomlkit.dumps({"kinds": list(kinds)}),
        defaults=MeetingDefaults(),
    )
