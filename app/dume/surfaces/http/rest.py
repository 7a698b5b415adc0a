"""The operation table as REST routes, with their OpenAPI document."""

import asyncio
import hashlib
import inspect
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from dume.access.incoming import Incoming
from dume.core.errors import DumeError, InvalidError
from dume.core.names import name_hash
from dume.gateway.downstream import JSON, Downstream
from dume.gateway.routes import dialect_of
from dume.ops.operation import Call, Operation
from dume.ops.problems import describe_problems
from dume.ops.table import OPERATIONS
from dume.records.commit import AlreadyAppliedError
from dume.runtime import Runtime
from dume.surfaces.http.api_page import api_page
from dume.surfaces.http.calls import call_of
from dume.surfaces.http.probes import PROBES, with_probes
from dume.surfaces.http.redirects import to_other_spelling
from dume.surfaces.http.upload import add_upload
from dume.surfaces.inspector.files import add_inspector
from dume.surfaces.inspector.live import add_live_events

_JSON = "application/json"
_THREADS = 40  # they mostly wait for a commit, which they then share
_QUICK_BYTES = 4 << 10  # of a body that the event loop may read and redact


class ErrorDetail(BaseModel):
    message: str
    type: str
    code: str


class Error(BaseModel):
    error: ErrorDetail


class Rest:
    """A valid POST goes straight to its operation: the framework would cost more than a write."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._framework = create_rest(runtime)
        self._threads = ThreadPoolExecutor(_THREADS, "rest")
        posts = {each.name: each for each in OPERATIONS if str(each.route).startswith("POST")}
        self._posts = {
            route.path: (route, posts[route.name])
            for route in self._framework.routes
            if isinstance(route, APIRoute) and route.name in posts
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request: Incoming = scope["dume.request"]
        answer: bytes | None = None
        is_json = request.headers.get("content-type", "").partition(";")[0] == _JSON
        if is_json and request.method == "POST" and request.path in self._posts:
            scope["route"], operation = self._posts[request.path]
            answer = await self._answer(operation, request)
        if answer is None:
            return await self._framework(scope, receive, send)
        return await Downstream(scope, receive, send).whole(200, [JSON], answer)

    async def _answer(self, operation: Operation, request: Incoming) -> bytes | None:
        """None leaves it to the framework to say what is wrong with the body."""
        is_quick = operation.only_commits and len(request.body) <= _QUICK_BYTES
        if not is_quick or "idempotency-key" in request.headers or self._runtime.records.pending:
            work = partial(copy_context().run, self._answer_in_thread, operation, request)
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        arguments = _arguments_of(operation, request)
        if arguments is None:
            return None
        call = _call_of(self._runtime, operation, request, arguments)
        return (await operation.on_the_loop(call, vars(arguments))).model_dump_json().encode()

    def _answer_in_thread(self, operation: Operation, request: Incoming) -> bytes | None:
        arguments = _arguments_of(operation, request)
        return None if arguments is None else _run(self._runtime, operation, request, arguments)


def _arguments_of(operation: Operation, request: Incoming) -> BaseModel | None:
    try:
        return operation.input.model_validate(json.loads(request.body))
    except (ValueError, RecursionError):
        return None


def create_rest(runtime: Runtime) -> FastAPI:
    app = FastAPI(
        title="Dume",
        description="Numbers and booleans may also be sent as text, and booleans as 0 or 1.",
        version=version("dume-gateway"),
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
    )
    for failure in (DumeError, RequestValidationError, HTTPException):
        app.add_exception_handler(failure, _error_response)
    _add_pages(app)
    add_inspector(app)
    add_live_events(app, runtime)
    add_upload(app, runtime)
    for operation in OPERATIONS:
        if operation.route:
            method, path = operation.route.split()
            app.add_api_route(
                path.replace("{entity}", "{entity:path}"),
                _endpoint(runtime, operation),
                methods=[method],
                name=operation.name,
                operation_id=operation.name,
                description=operation.description,
                response_model=operation.output,
            )
    return app


def _add_pages(app: FastAPI) -> None:
    generate = app.openapi
    app.openapi = lambda: with_probes(generate())  # type: ignore[method-assign]

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(api_page(app.openapi()))


def _endpoint(runtime: Runtime, operation: Operation) -> Callable[..., Response]:
    def endpoint(request: Request, arguments: BaseModel, entity: str | None = None) -> Response:
        answer = _run(runtime, operation, request.scope["dume.request"], arguments, entity)
        return Response(answer, media_type=_JSON)

    endpoint.__signature__ = _signature(operation)  # type: ignore[attr-defined]
    return endpoint


def _run(
    runtime: Runtime,
    operation: Operation,
    request: Incoming,
    arguments: BaseModel,
    entity: str | None = None,
) -> bytes:
    call = _call_of(runtime, operation, request, arguments, entity)
    return _answer(operation, call, dict(arguments))


def _call_of(
    runtime: Runtime,
    operation: Operation,
    request: Incoming,
    arguments: BaseModel,
    entity: str | None = None,
) -> Call:
    in_body = vars(arguments)["entity_id"]
    return call_of(runtime, request, operation.name, in_body, entity, partial(_digest, arguments))


def _digest(arguments: BaseModel) -> bytes:
    fields = arguments.model_dump(exclude={"entity_id"})
    return hashlib.sha256(json.dumps(fields, sort_keys=True, default=repr).encode()).digest()


def _answer(operation: Operation, call: Call, arguments: dict[str, Any]) -> bytes:
    if call.once is None:
        return operation(call, arguments).model_dump_json().encode()
    # The first answer is kept in the cache, not in the store, so that it can be forgotten.
    cache, key = (
        call.runtime.cache,
        call.grant.tenant + call.entity.id + name_hash(call.once.key),
    )
    try:
        answer = operation(call, arguments).model_dump_json().encode()
    except AlreadyAppliedError:
        if (first := cache.get(key)) is None:
            raise
        return first
    cache.put({key: answer})
    return answer


def _signature(operation: Operation) -> inspect.Signature:
    route = str(operation.route)
    source = Query() if route.startswith("GET") else Body()
    annotations: dict[str, Any] = {
        "request": Request,
        "arguments": Annotated[operation.input, source],
    }
    if "{entity}" in route:
        annotations["entity"] = str
    return inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation)
            for name, annotation in annotations.items()
        ]
    )


async def _error_response(request: Request, failure: Exception) -> Response:
    unrouted = isinstance(failure, HTTPException) and failure.status_code in (404, 405)
    if unrouted and (methods := _other_methods(request)):
        failure = HTTPException(405, headers={"allow": ", ".join(methods)})
    elif unrouted and (redirect := to_other_spelling(request)):
        return redirect
    error = _as_dume_error(request, failure)
    body = dialect_of(request.scope["path"], dict(request.headers)).error_body(error)
    retry = {} if error.retry_after is None else {"retry-after": str(error.retry_after)}
    return JSONResponse(body, error.status, getattr(failure, "headers", None) or retry)


def _other_methods(request: Request) -> list[str]:
    """The framework names those of one route alone, and knows nothing of the probes."""
    if request.scope["path"] in PROBES:
        return ["GET"]
    routes = (
        each for each in request.app.routes if each.matches(request.scope)[0] is Match.PARTIAL
    )
    return sorted({method for route in routes for method in route.methods})


def _as_dume_error(request: Request, failure: Exception) -> DumeError:
    if isinstance(failure, RequestValidationError):
        if isinstance(failure.body, bytes):
            return InvalidError("Send the body as JSON, with `Content-Type: application/json`.")
        problems = [{**each, "loc": each["loc"][1:]} for each in failure.errors()]
        return InvalidError(describe_problems(problems))
    if isinstance(failure, HTTPException):
        code = {404: "not_found", 405: "method_not_allowed"}.get(failure.status_code)
        advice = "Clients use a base URL that ends in /v1; /docs lists the other routes."
        message = f"{failure.detail}. {advice}" if code else str(failure.detail)
        error = InvalidError(message, code=code)
        error.status = failure.status_code
        return error
    return failure if isinstance(failure, DumeError) else DumeError("Dume failed; see its log.")
