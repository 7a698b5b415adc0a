"""Runs one target of this folder for a while, and fails if it found anything."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ONLY_LOOPBACK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
MODULES = {path.stem for path in Path(__file__).parent.glob("*.py")}
MACHINERY = {"__main__", "api_hooks", "engine"}

parser = argparse.ArgumentParser("scripts/fuzz")
parser.add_argument("target", choices=sorted(MODULES - MACHINERY))
parser.add_argument("seconds", nargs="?", default="180")
target, seconds = vars(parser.parse_args()).values()
folder = Path(tempfile.mkdtemp(prefix=f"dume-fuzz-{target}-"))
command = [sys.executable, "-m", "tests.fuzz.engine", target]
if target == "api":
    command = [*ONLY_LOOPBACK, sys.executable, "-m", "tests.fuzz.api"]
status = subprocess.call([*command, seconds, folder])
finds = sorted(folder.glob("find-*"))
print(*finds, f"This run's files are in {folder}", sep="\n")
sys.exit(status or bool(finds))
