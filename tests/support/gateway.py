"""A real `python -m dume serve` process with its own home, as its users meet it."""

import os
import signal
import time
from contextlib import suppress
from itertools import count
from urllib.parse import quote
from weakref import WeakSet

import httpx

from bench.common import free_port, wait_until
from tests.support import caps, chat, forks

SETTING_PREFIXES = ("DUME_", "UPSTREAM_", "DEFAULT_ENTITY_ID")
_gateways = WeakSet()


def error_of(response, status):
    """Check the status and OpenAI's error shape; return the message."""
    assert response.status_code == status, response.text[:500]
    error = response.json()["error"]
    assert {"message", "type", "code"} <= set(error)
    return error["message"]


class Gateway:
    """`toml` is written to the home's dume.toml. `logs` holds stdout and stderr of every run.

    It is a fork (see `forks`) unless it has workers or the test, being about start-up, asks for
    a `cold` one.
    """

    _made = count()

    def __init__(
        self, folder, upstream_url, *, env=None, flags=(), toml=None, command=("serve",), cold=False
    ):
        self.folder, self.home, self.port = folder, folder / "home", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = [*command, "--port", str(self.port), "--upstream", upstream_url, *flags]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(SETTING_PREFIXES)}
        own = {"DUME_HOME": str(self.home), "DUME_EMBEDDER": "off"}
        self.env = inherited | own | (env or {})
        # No certificates to load, which would cost more than most tests.
        self.http = httpx.Client(base_url=self.url, timeout=20, trust_env=False, verify=False)
        self.process, self._turns = None, count(next(self._made))
        self._cold = cold or "--workers" in flags
        _gateways.add(self)
        if toml is not None:
            self.home.mkdir(mode=0o700)
            (self.home / "dume.toml").write_text(toml, encoding="utf-8")

    @staticmethod
    def running():
        """The process id of each one that this process has started."""
        started = [each.process for each in _gateways if each.process]
        return [process.pid for process in started if process.poll() is None]

    def launch(self):
        with (self.folder / "gateway.log").open("ab") as log:
            self.process = forks.start(
                self.arguments,
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                turn=next(self._turns),
                cold=self._cold,
            )
        caps.hold_while_starting(self.process.pid)
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def wait_until_ready(self):
        wait_until(lambda: self.is_up("/ready"), timeout=60)
        if caps.is_in_force():
            self.http.get("/api/nothing")  # answered once the REST door has loaded
            caps.hold(self.process.pid)
        return self

    def is_up(self, probe="/health"):
        assert self.process.poll() is None, f"the gateway exited:\n{self.logs}"
        time.sleep(0.02)
        with suppress(httpx.TransportError):
            return self.http.get(probe).status_code == 200
        return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(20)

    def kill(self):
        """End the process and its workers at once."""
        if self.process is None or self.process.poll() is not None:
            return
        if os.name == "posix":
            os.killpg(self.process.pid, signal.SIGKILL)
        else:
            self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        self.kill()
        self.http.close()

    @property
    def logs(self):
        return (self.folder / "gateway.log").read_text(encoding="utf-8", errors="replace")

    def status(self, size):
        return caps.size_of(self.process.pid, size)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())

    def entity(self, name):
        return Entity(self, name)


class Entity:
    """One entity's view of a gateway. Messages and fields are those of `chat.body`."""

    def __init__(self, gateway, name):
        self.gateway, self.http, self.name = gateway, gateway.http, name
        self.headers = {"X-Entity-ID": name.encode()}

    def post(self, path, *, headers=None, **options):
        return self.http.post(path, headers=self.headers | (headers or {}), **options)

    def chat(self, *messages, headers=None, **fields):
        return self.post(chat.PATH, json=chat.body(*messages, **fields), headers=headers)

    def stream(self, *messages, **fields):
        """A streamed chat, to be read inside a `with`."""
        body = chat.body(*messages, stream=True, **fields)
        return self.http.stream("POST", chat.PATH, json=body, headers=self.headers)

    def mutate(self, key, value, **fields):
        body = {"entity_id": self.name, "opcode": key, "value": value, **fields}
        return self.http.post("/api/mutate", json=body)

    def batch(self, registers, **fields):
        body = {"entity_id": self.name, "registers": registers, **fields}
        return self.http.post("/v1/dume/state/batch", json=body)

    def set(self, **registers):
        self.batch(registers).raise_for_status()

    def get(self, path, headers=None, **params):
        response = self.http.get(path, headers=self.headers | (headers or {}), params=params)
        return response.raise_for_status().json()

    def conversations(self, headers=None):
        """Oldest first."""
        return self.get("/api/conversations", headers, limit=1000)["conversations"][::-1]

    def turns(self, headers=None):
        """Of every conversation, oldest first."""
        pages = [
            self.get("/api/conversations/turns", headers, id=each["id"], limit=1000)
            for each in self.conversations(headers)
        ]
        return [turn for page in pages for turn in page["turns"]]

    def registers(self):
        return {register["opcode_name"]: register for register in self._read("registers")}

    def state(self):
        return {key: register["human_value"] for key, register in self.registers().items()}

    def history(self, **params):
        """Newest first."""
        return self._read("history", **params)

    def past_values(self):
        """Oldest first."""
        return [register["human_value"] for register in reversed(self.history())]

    def _read(self, kind, **params):
        response = self.http.get(f"/api/{kind}/{quote(self.name, safe='')}", params=params)
        return response.raise_for_status().json()[kind]
