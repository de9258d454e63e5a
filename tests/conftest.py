import pytest
from registries import other_host, registry  # noqa: F401
from workspaces import workspace  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _no_cache(tmp_path_factory):
    """Keeps tests out of the user's cache, and every scan cold: comparing a result with its copy proves nothing."""
    home = tmp_path_factory.mktemp("cache")
    (home / "blast-radius-gate").mkdir()
    (home / "blast-radius-gate" / "store").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home))
        yield


@pytest.fixture
def cache_home(tmp_path_factory, monkeypatch):
    """A working cache, which starts empty."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder
