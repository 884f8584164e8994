import pytest

from tests.support.console import Console
from tests.support.webhook import receiving


@pytest.fixture
def console(practice_with, tmp_path, database_url):
    with receiving(200) as outside:
        hook = {"webhook_url": outside.url}
        store = {"url": database_url}
        practice = practice_with(tmp_path, notices=hook, pharmacy=hook, store=store)
        yield Console(practice, outside)
        practice.store.close()


@pytest.fixture
def joy(console):
    return console.client("joy")
