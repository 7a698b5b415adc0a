import pytest

from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.intake import library
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.kinds.documents import changes, writer
from dume.kinds.documents.chunks import decode_chunk
from dume.kinds.documents.files import files_with
from dume.kinds.registers.block import read_block
from dume.kinds.registers.state import list_registers
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.spaces import Space


class Project:
    def __init__(self, root, call):
        self.root, self.call = root, call

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text, encoding="utf-8")

    def ingest(self, path="", max_files=None, progress=None, **options):
        job = PathJob(Crawl(self.root / path, **options), max_files)
        return run_ingest(self.call, job, progress=progress)

    def stored(self):
        """Each stored chunk, with the paths under which it can be found."""
        with self.call.read() as now:
            return {
                decode_chunk(cell.value).text: [file.path for file in files_with(now, cell.key)]
                for cell in now.scan(Space.CHUNK)
            }

    def visible(self):
        return {text: paths for text, paths in self.stored().items() if paths}

    def state(self):
        with self.call.read() as now:
            return {each.key: each.value for each in list_registers(now, self.call.entity)}

    def block(self):
        with self.call.read() as now:
            return read_block(now, self.call.entity, 350).text

    @property
    def revision(self):
        return self.call.runtime.store.head()


@pytest.fixture
def project(tmp_path):
    with Runtime(load_settings(home=tmp_path / "home")) as runtime:
        yield Project(tmp_path / "shop", Call(runtime, OPEN_GRANT, Entity.named("shop"), "cli"))


@pytest.fixture
def huge(monkeypatch):
    """Every ingest is past what one commit carries."""
    for name in ("STAGE_BYTES", "DELETED_AT_ONCE"):
        monkeypatch.setattr(library, name, 1)
    for module in (changes, writer):
        monkeypatch.setattr(module, "DELETED_AT_ONCE", 1)
