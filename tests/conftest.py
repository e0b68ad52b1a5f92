import os

import pytest
from hypothesis import settings

from lean_engine.conda_forge import install_from_conda_forge
from lean_engine.toolchain import cache_folder
from loops.engine.self_test.record import require_self_test
from tests.inbox import Inbox
from tests.mock_models import MockModels
from tests.projects import ROOT, Repository, toolchain

LEAN_TESTS = (ROOT / "tests" / "lean").resolve()

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")


def selects_lean_tests(config):
    """Whether a path on the command line is in tests/lean, or is a folder above it."""
    paths = [(config.invocation_params.dir / a.partition("::")[0]).resolve() for a in config.args]
    return any(path.is_relative_to(LEAN_TESTS) or LEAN_TESTS.is_relative_to(path) for path in paths)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests mostly wait."""
    return os.process_cpu_count() + 1


def pytest_configure(config):
    """Installs and tests Lean once, before parallel workers would each do it.

    This cannot be in tests/lean/conftest.py, which a run of all tests loads only in the workers.
    """
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    if selects_lean_tests(config):
        os.environ["PATH"] = toolchain().search_path
        require_self_test(toolchain())


@pytest.fixture
def make_project(tmp_path):
    def make(files, **options):
        return Repository.create(tmp_path, files, **options)

    return make


@pytest.fixture
def models(tmp_path):
    mock = MockModels(tmp_path / "home")
    yield mock
    mock.close()


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        yield inbox


@pytest.fixture(scope="session")
def gh_on_path():
    """A PATH with a recent `gh` from conda-forge."""
    prefix = install_from_conda_forge("gh", ">=2.100", cache_folder() / "gh-for-tests")
    return f"{prefix / 'bin'}:{os.environ['PATH']}"
