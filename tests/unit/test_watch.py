import os
import time

import pytest

from lean_engine.build.watch import Watch


def later():
    """A file system's clock moves in steps of some milliseconds."""
    time.sleep(0.03)


@pytest.fixture
def folders(tmp_path):
    both = [tmp_path / "borrowed", tmp_path / "own" / "copy"]
    for folder in both:
        (folder / "deep").mkdir(parents=True)
        for name in ("a", "b", "deep/c"):
            (folder / name).write_text("old")
    later()
    return both


@pytest.fixture
def watch(tmp_path, folders):
    watch = Watch(skip=tmp_path / "project", own=tmp_path / "own")
    watch.accept(folders)
    return watch


def change(folder):
    status = (folder / "a").stat()
    (folder / "a").write_text("new")
    os.utime(folder / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    (folder / "deep/c").unlink()
    (folder / "d").touch()
    return [str(folder / name) for name in ("a", "d", "deep/c")]


def test_a_build_may_change_only_leanloops_own_copies(watch, folders):
    with watch.own_build():
        expected, _ = map(change, folders)

    assert watch.changed_files(folders) == expected


def test_a_build_does_not_excuse_what_was_changed_before_it(watch, folders):
    expected = change(folders[1])
    later()
    with watch.own_build():
        (folders[1] / "b").write_text("built")

    assert watch.changed_files(folders) == expected


def test_a_hard_link_is_no_change_and_hides_no_later_one(watch, folders, tmp_path):
    (tmp_path / "cached").hardlink_to(folders[0] / "a")
    assert watch.changed_files(folders) == []
    later()

    expected = change(folders[0])

    assert watch.changed_files(folders) == expected
