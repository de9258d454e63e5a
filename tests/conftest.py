import pytest


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cache_home(tmp_path_factory, monkeypatch):
    """An empty cache folder, for a test that looks at what is kept or must start cold."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder
