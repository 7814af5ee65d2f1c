"""The MCP clients that a user may have, and the entry that connects each to Jury Mesh."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from platformdirs import user_config_path


@dataclass(frozen=True)
class Client:
    name: str
    file: Path
    """Where it lists its MCP servers."""
    key: str = "mcpServers"
    program: str | None = None

    @property
    def present(self) -> bool:
        """Judged by its files and by the PATH. No client is ever started."""
        trace = self.file if self.file.parent == Path.home() else self.file.parent
        return trace.exists() or bool(self.program and shutil.which(self.program))

    def snippet(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        entry = {"command": command[0], "args": list(command[1:])} | ({"env": env} if env else {})
        servers = {self.key: {"jury-mesh": entry}}
        if self.file.suffix == ".toml":
            return tomlkit.dumps(servers).strip().replace("\n\n", "\n")
        return json.dumps(servers, ensure_ascii=False)


def known_clients() -> list[Client]:
    home, applications = Path.home(), user_config_path(roaming=True)
    return [
        Client("Claude Code", home / ".claude.json", program="claude"),
        Client("Claude Desktop", applications / "Claude" / "claude_desktop_config.json"),
        Client("Cursor", home / ".cursor" / "mcp.json", program="cursor"),
        Client("Gemini CLI", home / ".gemini" / "settings.json", program="gemini"),
        Client("VS Code", applications / "Code" / "User" / "mcp.json", "servers", "code"),
        Client("Codex", home / ".codex" / "config.toml", "mcp_servers", "codex"),
    ]


def mesh_command() -> list[str]:
    """The words that start this installation's `mesh`, whatever the PATH and working folder."""
    script = shutil.which("mesh", path=Path(sys.executable).parent)
    # Without -P, a folder named `agents` in the working folder would be imported for ours.
    return [script] if script else [sys.executable, "-P", "-m", "mesh"]
