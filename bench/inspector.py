"""How soon the inspector shows another process's write, and what a frame of its code map costs.

    python -m bench.inspector

It drives Chromium against a real gateway. Each figure stands beside its floor: the commit alone,
and a map of 400 symbols.
"""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from bench import servers
from bench.loadkit import rig
from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.ops.writes import set_register
from dume.runtime import Runtime
from dume.settings import load_settings

WRITES = 30
PAGE = f"http://127.0.0.1:{servers.DUME_PORT}/inspector/index.html"

NOTE_ARRIVALS = """() => new MutationObserver(() => {
  (window.arrived ??= {})[document.querySelector(".value")?.textContent] ??= Date.now();
}).observe(document.querySelector("main"), {childList: true, subtree: true})"""

# A callback queued before the key runs just before the map's own, and one queued after, just after.
TIME_FRAMES = """async () => {
  const times = [];
  for (const key of [..."+".repeat(12), ..."-".repeat(12)]) {
    let start;
    requestAnimationFrame(() => (start = performance.now()));
    document.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", {key}));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - start);
  }
  return times;
}"""


def measure_live(page: Page, call: Call) -> None:
    page.goto(f"{PAGE}#registers/{call.entity.name}")
    page.wait_for_selector("#live.on")
    page.evaluate(NOTE_ARRIVALS)
    commits, shown = [], []
    for number in range(WRITES):
        began = time.time()
        set_register(call, {"opcode": "N", "value": f"write {number}"})
        commits.append(1000 * (time.time() - began))
        page.get_by_text(f"write {number}", exact=True).wait_for()
        shown.append(page.evaluate("name => arrived[name]", f"write {number}") - 1000 * began)
        page.wait_for_timeout(60 + number)
    print(f"A write commits in {median(commits):.0f} ms, and is on the page in", end=" ")
    print(f"{median(shown):.0f} ms (median) and {max(shown):.0f} ms at most.")


def measure_map(page: Page, call: Call, folder: Path, files: int) -> None:
    for file in range(files):
        path = folder / f"part{file % 20}" / f"m{file}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def f{n}(): f{n // 2}()\n" for n in range(50)) + f"# {file}\n")
    run_ingest(call, PathJob(Crawl(folder, True, (), call.runtime.settings.home), None))
    page.goto(f"{PAGE}#code/{call.entity.name}")
    page.get_by_text(f"{50 * files:,} symbols").wait_for()
    page.wait_for_selector("canvas[data-drawn]")
    times = page.evaluate(TIME_FRAMES)
    print(f"{50 * files:,} symbols: {median(times):.1f} ms a frame, {max(times):.1f} at most.")


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("chromium is not on PATH.")
    core = rig.isolate()[1]
    with TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with (
            servers.dume(core, {"DUME_HOME": str(home), "DUME_EMBEDDER": "off"}),
            Runtime(load_settings(home=home, embedder="off")) as runtime,
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=chromium) as browser,
        ):
            page = browser.new_page()
            measure_live(page, Call(runtime, OPEN_GRANT, Entity.named("live"), "cli"))
            for files in (8, 400):
                call = Call(runtime, OPEN_GRANT, Entity.named(f"code{files}"), "cli")
                measure_map(page, call, Path(folder, f"code{files}"), files)


if __name__ == "__main__":
    main()
