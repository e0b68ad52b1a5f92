"""Git as people have set it up: global settings, LFS, and filters."""

import re
import shutil
import subprocess

import pytest

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
IN_LFS = "*.dat filter=lfs diff=lfs merge=lfs -text\n"


def use_global_settings(monkeypatch, folder, settings):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    for key, value in settings.items():
        subprocess.run(["git", "config", "--global", key, value], check=True)


def install_lfs(project, *options):
    project.git("lfs", "install", *options)
    project.commit({".gitattributes": IN_LFS})


def add_filter(project, name, **settings):
    for key, value in settings.items():
        project.git("config", f"filter.{name}.{key}", value)


def fingerprint(folder):
    """Changes if anything is written below the folder."""
    files = ((path, path.lstat()) for path in folder.rglob("*") if not path.is_dir())
    # Git renews the time of an object or a shared index whenever it makes use of one.
    renewed = re.compile(r"\.git/(objects/|sharedindex)")
    return {p: (s.st_size, renewed.search(str(p)) is None and s.st_ctime_ns) for p, s in files}


def stored(project, revision, path):
    return project.git("cat-file", "blob", f"{revision}:{path}") + "\n"
