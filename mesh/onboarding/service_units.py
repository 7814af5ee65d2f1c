"""Having systemd or launchd keep a command running for this user."""

import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from platformdirs import user_config_path, user_log_path

from protocols.errors import BadInput, MeshError

NAME = "jury-mesh"

_UNIT = """\
[Unit]
Description=Jury Mesh, which curates agents' memories on a schedule

[Service]
EnvironmentFile={keys}
ExecStart={command}
Restart=on-failure
RestartSec=30
UMask=0077

[Install]
WantedBy=default.target
"""


class InitSystem(Protocol):
    @property
    def file(self) -> Path: ...

    @property
    def advice(self) -> str:
        """Where its log is, and when it runs."""

    def unit(self, command: Sequence[str], keys: Path) -> str: ...

    def start(self) -> None:
        """Start it now and at each login, in place of any that is running."""

    def stop(self) -> None: ...

    def running(self) -> bool: ...


class Systemd:
    advice = (
        f"Its log: journalctl --user -u {NAME}\n"
        "It runs while you are logged in. To keep it running after that: loginctl enable-linger"
    )

    @property
    def file(self) -> Path:
        return user_config_path() / "systemd" / "user" / f"{NAME}.service"

    def unit(self, command: Sequence[str], keys: Path) -> str:
        if any(re.search(r"[\x00-\x1f]", word) for word in (*command, str(keys))):
            raise BadInput("A path with a control character cannot be put in a systemd unit.")
        program, *arguments = (re.sub(r'["\\]', r"\\\g<0>", word) for word in command)
        # systemd expands % everywhere, and $ in arguments.
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        line = " ".join(f'"{word}"' for word in words)
        return _UNIT.format(keys=keys, command=line).replace("%", "%%")

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", NAME], ["restart", NAME]):
            _succeed("systemctl", "--user", *words)

    def stop(self) -> None:
        _succeed("systemctl", "--user", "disable", "--now", NAME)

    def running(self) -> bool:
        return _run("systemctl", "--user", "is-active", NAME).returncode == 0


class Launchd:
    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"

    @property
    def advice(self) -> str:
        return f"Its log: {self._log}\nIt runs while you are logged in."

    @property
    def _log(self) -> Path:
        return user_log_path() / f"{NAME}.log"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    def unit(self, command: Sequence[str], keys: Path) -> str:
        # launchd reads no file of variables, so a shell does, and then becomes the command.
        loading = ["/bin/sh", "-c", 'set -a && . "$0" && exec "$@"', str(keys)]
        job = {
            "Label": NAME,
            "ProgramArguments": [*loading, *command],
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
            "StandardErrorPath": str(self._log),
            "StandardOutPath": str(self._log),
        }
        return plistlib.dumps(job).decode()

    def start(self) -> None:
        self.stop()
        _succeed("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        if _run("launchctl", "print", f"{self._domain}/{NAME}").returncode == 0:
            _succeed("launchctl", "bootout", f"{self._domain}/{NAME}")

    def running(self) -> bool:
        return "state = running" in _run("launchctl", "print", f"{self._domain}/{NAME}").stdout


def init_system(platform: str = sys.platform) -> InitSystem:
    if platform == "darwin":
        return Launchd()
    if platform == "linux":
        return Systemd()
    raise BadInput("`mesh service` needs systemd or launchd. Here, start `mesh serve` at login.")


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", error.strerror or "")


def _succeed(*command: str) -> None:
    if (done := _run(*command)).returncode:
        raise MeshError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}.")
