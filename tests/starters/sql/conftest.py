import pytest

from tests.support.postgres import shared_postgres


@pytest.fixture
def url_of(tmp_path):
    def url(kind):
        return (
            shared_postgres().new_database() if kind == "postgres" else f"sqlite:///{tmp_path}/db"
        )

    return url


@pytest.fixture(params=["sqlite", "postgres"])
def config(request, url_of):
    return {"sql": {"url": url_of(request.param)}}
