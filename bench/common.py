"""Small helpers that the benchmarks and the tests share."""

import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from dume.ops.operation import Call, Operation

T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], T], timeout: float = 10) -> T:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.01)
    return result


def operate(operation: "Operation", call: "Call", /, **given: Any) -> Any:
    """Validates the arguments and fills in their defaults, as a door does."""
    return operation(call, dict(operation.input.model_validate(given)))
