"""Dume, on its defaults, beside other proxies: `python -m bench.gateway` (Linux, as root).

Dume's home has 10,000 entities and 100,000 registers, times --scale. Each request carries an API
key and a new question, and goes to one of 500 entities with 20 registers, two rules and a handoff.

Every round starts each proxy afresh on one core; the load and a mock upstream share another.
Nothing in the run can reach more than loopback. The tables give medians over the rounds.

A saturated proxy sends several chunks in one write and so looks cheaper: read its CPU together
with reads/req and p99. RSS is the peak during a workload, with what earlier ones left behind.
"""

import argparse
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from bench.homes import REGISTERS, build_home
from bench.loadkit import rig, upstream
from bench.loadkit.client import fetch, get
from bench.loadkit.load import PORT, Result, Target, hang_up, measure
from bench.loadkit.proxies import PROXIES, Proxy
from bench.loadkit.report import Round, report
from bench.loadkit.workloads import BURST, HANG_UPS, SMALL, WORKLOADS, build_request

SHOWN = [f"{key}={value}" for key, value in REGISTERS.items()]
DEFAULT_WORKLOADS = ["small-c32", "agent-c32", "cancel", "slow-c1000"]


@dataclass(frozen=True)
class Bench:
    workloads: list[str]
    seconds: float
    core: int
    py_spy: str | None
    profile: Path

    async def round(self, proxy: Proxy) -> Round:
        with rig.running(proxy.command, self.core, proxy.env) as process:
            chat = build_request(SMALL, proxy.headers)
            outcome = Round(await rig.wait_until_serving(process, PORT, chat))
            target = Target(process.pid, proxy.headers)
            if proxy.name == "dume":
                await check_the_prompt(proxy.headers)
            for shape in (SMALL, BURST):
                await measure(replace(shape, concurrency=4), target, proxy.warm_up_s)
            with self.profiler(proxy, process.pid):
                for workload in self.workloads:
                    await self.run(workload, proxy, target, outcome)
            return outcome

    async def run(self, workload: str, proxy: Proxy, target: Target, outcome: Round) -> None:
        if workload == "cancel":
            outcome.cancelled = {name: await hang_up(how, target) for name, how in HANG_UPS.items()}
            return
        result = await measure(WORKLOADS[workload], target, self.seconds)
        if proxy.name == "dume":
            check_every_request_had_memory(result)
        outcome.results[workload] = result
        progress = f"{proxy.name} {workload}: {outcome.cpu_ms(workload):.3f} ms"
        print(progress, dict(result.errors) or "", file=sys.stderr)

    def profiler(self, proxy: Proxy, pid: int) -> AbstractContextManager[None]:
        if self.py_spy and proxy.name == "dume":
            return rig.profiled(self.py_spy, pid, self.profile)
        return nullcontext()


async def check_the_prompt(headers: Sequence[str]) -> None:
    await fetch(PORT, build_request(SMALL, headers))
    prompt = (await fetch(upstream.PORT, get("/last"))).body.decode()
    if missing := [each for each in (*SHOWN, "DUME_RULES", "DUME_HANDOFF") if each not in prompt]:
        raise RuntimeError(f"these did not reach the upstream: {missing}")


def check_every_request_had_memory(result: Result) -> None:
    if (seen := result.upstream["expected"]) < result.finished:
        raise RuntimeError(f"only {seen} of {result.finished} requests carried the registers")


@asynccontextmanager
async def mock_upstream(core: int) -> AsyncIterator[None]:
    with rig.running([sys.executable, upstream.__file__, "--expect", SHOWN[-1]], core, {}) as mock:
        await rig.wait_until_serving(mock, upstream.PORT, get("/stats"))
        yield


async def compare(bench: Bench, proxies: list[Proxy], rounds: int, load_core: int) -> str:
    outcomes: dict[str, list[Round]] = {proxy.name: [] for proxy in proxies}
    async with mock_upstream(load_core):
        for number in range(rounds):
            first = number % len(proxies)  # rotated, so that no proxy always goes first
            for proxy in proxies[first:] + proxies[:first]:
                outcomes[proxy.name].append(await bench.round(proxy))
    return report(outcomes)


def parse_arguments() -> argparse.Namespace:
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = cli.add_argument
    add("--proxies", nargs="+", choices=PROXIES, default=list(PROXIES))
    add("--workloads", nargs="+", choices=[*WORKLOADS, "cancel"], default=DEFAULT_WORKLOADS)
    add("--rounds", type=int, default=3)
    add("--seconds", type=float, default=2, help="a workload starts no request after this")
    add("--peers", type=Path, default=Path.home() / ".cache/dume-peers", help="the peers' folder")
    add("--scale", type=int, default=1, help="10 gives 100,000 entities and a million registers")
    add("--homes", type=Path, help="a folder in which to keep Dume's home for the next run")
    add("--profile", type=Path, help="py-spy record of Dume's last round: .svg, .json or text")
    options = cli.parse_args()
    if options.rounds < 1 or options.seconds <= 0:
        cli.error("--rounds and --seconds must be above 0")
    if options.profile and "dume" not in options.proxies:
        cli.error("--profile records Dume, so --proxies must include it")
    return options


def installed_proxies(names: list[str], peers: Path) -> list[Proxy]:
    proxies = [PROXIES[name](peers) for name in dict.fromkeys(names)]
    if missing := [proxy for proxy in proxies if not proxy.installed]:
        raise SystemExit("\n".join(f"{each.name} is missing: {each.install}" for each in missing))
    return proxies


def main() -> None:
    options = parse_arguments()
    proxies = installed_proxies(options.proxies, options.peers.resolve())
    py_spy = rig.find_py_spy(options.peers) if options.profile else None
    load_core, proxy_core = rig.isolate()
    bench = Bench(options.workloads, options.seconds, proxy_core, py_spy, options.profile)
    with TemporaryDirectory() as scratch:
        home = Path(options.homes or scratch, f"scale-{options.scale}").resolve()
        if "dume" in options.proxies:
            build_home(home, options.scale)
        proxies = [each.at(home) if each.name == "dume" else each for each in proxies]
        print(uvloop.run(compare(bench, proxies, options.rounds, load_core)))


if __name__ == "__main__":
    main()
