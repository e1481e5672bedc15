import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Annotated, Generic, Protocol, TypeVar

import pytest
from dependency_injector import providers

from mainspring import ConfigurationError, MainspringError, Qualifier, Starter, bean


class Clock(Protocol):
    def now(self) -> int: ...


class Fixed:
    def __init__(self, time: int = 0):
        self.time = time

    def now(self):
        return self.time


class Repository:
    def __init__(self, clock: Clock):
        self.clock = clock


class Service:
    def __init__(self, repository: Repository):
        self.repository = repository


class Base(Starter):
    @bean
    def clock(self) -> Clock:
        return Fixed(1)

    @bean
    def service(self, repository: Repository) -> Service:
        return Service(repository)


def time_in(kind, **options):
    with kind(**options) as app:
        return app.get(Service).repository.clock.now()


def failure_of(kind, **options):
    with pytest.raises(ConfigurationError) as raised, kind(**options):
        pass
    return str(raised.value)


def test_plain_classes_are_built_from_their_constructors_once():
    with Base() as app:
        assert app.get(Service).repository is app.get(Repository)
        assert isinstance(app.container.service, providers.Singleton)
        assert app.container.service() is app.get(Service)


def test_overriding_a_method_replaces_the_bean_even_without_the_decorator():
    class App(Base):
        def clock(self) -> Clock:
            return Fixed(2)

    assert time_in(App) == 2


def test_a_subclass_bean_of_the_same_type_replaces_and_the_old_one_is_never_built():
    class Failing(Base):
        @bean
        def clock(self) -> Clock:
            raise AssertionError

    class App(Failing):
        @bean
        def other_name(self) -> Fixed:
            return Fixed(3)

    assert time_in(App) == 3


def test_beans_that_ask_for_their_own_type_wrap_in_any_order_of_bases():
    class Double(Base):
        @bean
        def doubled(self, inner: Clock) -> Clock:
            return Fixed(inner.now() * 2)

    class Ten(Base):
        @bean
        def ten(self) -> Clock:
            return Fixed(10)

    assert time_in(type("A", (Double, Ten), {})) == time_in(type("B", (Ten, Double), {})) == 20


@pytest.mark.parametrize("key", [Clock, "clock"])
def test_a_test_can_replace_a_bean_by_type_or_name(key):
    assert time_in(Base, beans={key: Fixed(9)}) == 9


class Two(Starter):
    @bean
    def early(self) -> Clock:
        return Fixed(1)

    @bean
    def late(self) -> Clock:
        return Fixed(2)


def test_a_list_collects_and_a_qualifier_picks():
    class App(Two):
        @bean
        def times(self, every: list[Clock], one: Annotated[Clock, Qualifier("late")]) -> tuple:
            return [clock.now() for clock in every], one.now()

    with App() as app:
        assert app.get(tuple) == ([1, 2], 2)


def test_an_ambiguity_names_the_candidates_the_chain_and_the_remedy():
    class App(Two):
        @bean
        def service(self, repository: Repository) -> Service: ...

    message = failure_of(App)
    assert "Two.early, Two.late" in message
    assert "App.service -> Repository -> Clock" in message
    assert "Qualifier" in message


def test_a_missing_bean_stops_start_up_before_anything_is_built():
    built = []

    class App(Starter):
        @bean
        def first(self) -> int:
            built.append(1)

        @bean
        def service(self, repository: Repository) -> Service: ...

    assert "App.service -> Repository -> Clock" in failure_of(App)
    assert not built


def test_a_cycle_is_shown_whole():
    class App(Base):
        @bean
        def clock(self, service: Service) -> Clock: ...

    assert "App.clock -> Base.service -> Repository -> App.clock" in failure_of(App)


@pytest.mark.parametrize(
    ("options", "time"),
    [({}, 1), ({"profiles": "prod"}, 5), ({"config": {"clock": {"kind": "slow"}}}, 6)],
)
def test_conditions_choose_beans(options, time):
    class App(Base):
        @bean(profile="prod")
        def clock(self) -> Clock:
            return Fixed(5)

        @bean(when="clock.kind=slow")
        def slow(self) -> Clock:
            return Fixed(6)

    assert time_in(App, **options) == time


def resources(log, fail=None):
    def step(name):
        log.append(name)
        if name == fail:
            raise OSError(name)

    class App(Starter):
        @bean
        async def outer(self, middle: Fixed) -> AsyncIterator[str]:
            step("open outer")
            task = asyncio.current_task()
            yield "outer"
            assert task is asyncio.current_task()
            step("close outer")

        @bean
        def middle(self, inner: int) -> Fixed:
            return Fixed(inner)

        @bean
        def inner(self) -> Iterator[int]:
            step("open inner")
            yield 1
            step("close inner")

    return App()


async def test_beans_open_in_dependency_order_and_close_in_reverse_from_any_task():
    app = resources(log := [])
    await asyncio.create_task(app.__aenter__())
    await app.__aexit__()
    assert log == ["open inner", "open outer", "close outer", "close inner"]


@pytest.mark.parametrize("fail", ["open outer", "close outer"])
def test_one_failure_does_not_leave_other_beans_open(fail):
    with pytest.raises(OSError, match=fail), resources(log := [], fail):
        pass
    assert log[-1] == "close inner"


def test_a_lock_is_not_held_for_being_a_context_manager():
    class App(Starter):
        @bean
        def lock(self) -> threading.Semaphore:
            return threading.Semaphore()

    with App() as app:
        assert app.get(threading.Semaphore).acquire(blocking=False)


def test_a_chain_of_a_thousand_beans_starts():
    kinds = [type("Link0", (), {})]
    for index in range(1, 1000):

        def init(self, previous):
            self.previous = previous

        init.__annotations__["previous"] = kinds[-1]
        kinds.append(type(f"Link{index}", (), {"__init__": init}))

    class App(Starter):
        @bean
        def top(self, last: kinds[-1]) -> str:
            return type(last.previous).__name__

    with App() as app:
        assert app.get(str) == "Link998"


def test_a_closed_application_says_how_to_open_it():
    with pytest.raises(MainspringError, match=r"with Base\(\) as app"):
        Base().get(Service)


T = TypeVar("T")


class Store(Generic[T]):
    pass


class Numbers(Store[int]):
    pass


@pytest.mark.parametrize(
    ("declared", "asked"),
    [
        (dict[str, int], dict[str, int]),
        (Callable[[], float], Callable[[], float]),
        (Numbers, Store[int]),
        (Store[int], Store),
        (Fixed | None, Fixed),
    ],
)
def test_generic_and_optional_beans_are_found(declared, asked):
    class App(Starter):
        @bean
        def thing(self) -> declared:
            return "the bean"

    with App() as app:
        assert app.get(asked) == "the bean"


def test_an_override_keeps_its_place_whatever_type_it_declares():
    class Fake:
        repository = Repository(Fixed(7))

    class Typed(Base):
        def service(self) -> Fake:
            return Fake()

    class Untyped(Base):
        def service(self):
            return Fake()

    assert time_in(Typed) == time_in(Untyped) == 7


def test_an_unset_variable_turns_no_bean_on():
    class App(Starter):
        @bean(when="payments.live")
        def live(self) -> int: ...

    assert "UNSET is not set" in failure_of(App, config={"payments": {"live": "${UNSET}"}})
