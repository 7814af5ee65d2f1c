"""Finds the browser and Docker Compose, which tests run but do not keep running."""

import shutil
import subprocess

from tests.services.provisions import CACHE, find_program, run_install_step

COMPOSE_PREFIX = CACHE / "compose"


def find_chromium():
    return find_program(
        *("chromium", "chromium-browser", "google-chrome", "Chromium", "Google Chrome"),
        remedy="`apt-get install chromium`, or install Google Chrome",
        also_in=[
            f"/Applications/{app}.app/Contents/MacOS" for app in ("Chromium", "Google Chrome")
        ],
    )


def find_compose():
    """Return the words that run Docker Compose. Its `config` command needs no engine."""
    if docker := shutil.which("docker"):
        plugin = [docker, "compose"]
        if subprocess.run([*plugin, "version"], capture_output=True).returncode == 0:
            return plugin
    remedy = "install Docker Compose, or micromamba and run `python -m tests.services prepare`"
    folders = [COMPOSE_PREFIX / "bin", *COMPOSE_PREFIX.glob("lib*/docker/cli-plugins")]
    return [find_program("docker-compose", remedy=remedy, also_in=folders)]


def install_compose():
    micromamba = find_program("micromamba", remedy="it fetches Docker Compose; install either")
    run_install_step(
        micromamba, "create", "-y", "-p", COMPOSE_PREFIX, "-c", "conda-forge", "docker-compose"
    )
