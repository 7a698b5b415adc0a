import sys
from pathlib import Path

from dume.surfaces.reference.pages import pages

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, page in pages().items():
    (folder / name).write_text(page, encoding="utf-8", newline="\n")
