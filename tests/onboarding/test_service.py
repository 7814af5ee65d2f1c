"""`systemctl` and `launchctl` are stand-ins that record their arguments. No service is started."""

import os
import plistlib
import shutil
import stat
import subprocess
import sys

import pytest

from mesh.onboarding import service_units
from mesh.onboarding.service_keys import keys_file
from mesh.onboarding.service_units import Launchd, Systemd, init_system
from protocols.errors import BadInput
from tests.cli_kit import mesh, mesh_json

ANALYZE = shutil.which("systemd-analyze")
KEY = """k"e'y $HOME `id` \\ 100%"""


@pytest.fixture(autouse=True)
def settings(home, monkeypatch):
    monkeypatch.setenv("KILN_KEY", KEY)
    monkeypatch.setenv("BANK_PASSWORD", "not for the service")
    (home / "shop/mesh.toml").write_text('[jurors.A]\nmodel = "xai/a"\napi_key_env = "KILN_KEY"')


def use(system, home, monkeypatch):
    """Returns the file in which calls to the init system are recorded."""
    monkeypatch.setattr(service_units, "init_system", system)
    for name in ("systemctl", "launchctl"):
        (home / "bin" / name).write_text('#!/bin/sh\necho "$@" >> calls\necho "state = running"')
        (home / "bin" / name).chmod(0o755)
    return home / "shop/calls"


@pytest.mark.parametrize(
    ("system", "starts", "stops"),
    [
        (Systemd, "--user restart", "--user disable --now"),
        (Launchd, "bootstrap gui", "bootout gui"),
    ],
)
def test_install_status_and_uninstall(system, starts, stops, home, monkeypatch):
    calls = use(system, home, monkeypatch)
    shown = mesh("service", "install", "--print").stdout
    assert not (calls.exists() or keys_file().exists() or system().file.exists())

    result = mesh("service", "install")
    assert result.exit_code == 0 and starts in calls.read_text().splitlines()[-1]
    assert system().file.read_text() == shown and "`id`" not in shown + result.output
    assert stat.S_IMODE(keys_file().stat().st_mode) == 0o600
    assert "BANK_PASSWORD" not in keys_file().read_text()
    assert mesh_json("service", "status")["running"]

    assert mesh("service", "uninstall").exit_code == 0
    assert stops in calls.read_text().splitlines()[-1]
    assert not (keys_file().exists() or system().file.exists())
    assert not mesh_json("service", "status", status=1)["installed"]


def test_a_key_reaches_the_command_exactly_and_outlasts_a_shell_without_it(home, monkeypatch):
    use(Launchd, home, monkeypatch)
    mesh("service", "install")
    monkeypatch.delenv("KILN_KEY")
    assert "Warning" not in mesh("service", "install").output
    printing = [sys.executable, "-c", "import os; print(os.environ['KILN_KEY'])"]
    job = plistlib.loads(Launchd().unit(printing, keys_file()).encode())
    assert subprocess.check_output(job["ProgramArguments"], env={}, text=True) == f"{KEY}\n"


@pytest.mark.skipif(not ANALYZE, reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(home, monkeypatch):
    use(Systemd, home, monkeypatch)
    mesh("service", "install")
    environment = os.environ | {"XDG_RUNTIME_DIR": str(home / "bin")}
    command = [ANALYZE, "--user", "verify", Systemd().file]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "jury-mesh" not in done.stderr, done.stderr


def test_without_systemd_or_a_key_it_says_so_and_can_be_removed(monkeypatch):
    monkeypatch.setattr(service_units, "init_system", Systemd)
    monkeypatch.delenv("KILN_KEY")
    result = mesh("service", "install")
    assert result.exit_code == 1
    assert "need KILN_KEY" in result.stderr and "written but not started" in result.stderr
    assert "not running" in mesh("service", "status").stdout
    assert mesh("service", "uninstall").exit_code == 0 and not Systemd().file.exists()


def test_windows_is_told_what_to_do_instead():
    with pytest.raises(BadInput, match="mesh serve"):
        init_system("win32")
