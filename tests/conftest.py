import gc
import os
import signal
import uuid
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from bench.postgres import Postgres, find_programs  # noqa: E402
from dume.surfaces.cli.commands import AGENTS_VARIABLES  # noqa: E402
from tests.support import caps, forks  # noqa: E402
from tests.support.gateway import Gateway  # noqa: E402
from tests.support.upstream import Upstream  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ["TZ"] = "UTC"  # recorded prompts and answers hold dates
os.environ["DUME_EMBEDDER"] = "off"  # a test that wants vectors asks for them
for variable in AGENTS_VARIABLES:  # an agent may be running the tests
    os.environ.pop(variable, None)

_LONGEST = ("test_packaging.py", "test_shared_home.py", "test_page.py")


def pytest_configure(config):
    # A shell has its background jobs ignore these, and the processes that tests signal would too.
    for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(forks.serving())


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The SDKs' imports make many objects and no garbage, so spare the collector all of them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """The longest go first, or the other workers would end the run waiting for them."""
    items.sort(key=lambda item: item.path.name not in _LONGEST)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    mark = item.get_closest_marker("capped")
    if mark is None:
        return (yield)
    with caps.capped(Gateway.running(), **mark.kwargs):
        return (yield)


@pytest.fixture(scope="session")
def shared_upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="session")
def shared_gateway(shared_upstream, tmp_path_factory):
    with closing(Gateway(tmp_path_factory.mktemp("gateway"), shared_upstream.url)) as gateway:
        yield gateway.start()


@pytest.fixture
def upstream(shared_upstream):
    """The scripted upstream, with nothing scripted or recorded yet."""
    shared_upstream.reset()
    yield shared_upstream
    shared_upstream.reset()  # the next module's fixtures are set up before its first test's


@pytest.fixture
def gateway(shared_gateway, upstream):
    """A gateway on default settings that tests share: keep to an entity of your own."""
    shared_gateway.http.cookies.clear()
    return shared_gateway


@pytest.fixture
def new_entity(gateway):
    return lambda: gateway.entity(f"test-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def entity(new_entity):
    return new_entity()


@pytest.fixture
def new_gateway(upstream, tmp_path_factory):
    """Make a private gateway, with `Gateway`'s options. The test starts it."""
    with ExitStack() as stack:

        def make(upstream_url=upstream.url, **options):
            gateway = Gateway(tmp_path_factory.mktemp("gateway"), upstream_url, **options)
            return stack.enter_context(closing(gateway))

        yield make


@pytest.fixture(scope="session")
def postgres_programs():
    return find_programs() or pytest.skip("PostgreSQL's server is not installed")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    """Shared, so keep to a `new_schema()`. A crash of the machine is not what these tests try."""
    with Postgres(postgres_programs, "fsync=off") as server:
        yield server


@pytest.fixture
def own_postgres(postgres_programs):
    """One that the test may crash or freeze."""
    with Postgres(postgres_programs, "fsync=off") as server:
        yield server
