"""What ingesting a folder would do, from Python. It needs no home and writes nothing."""

import time
from collections.abc import Sequence
from pathlib import Path

from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob, rehearse
from dume.intake.report import Report
from dume.kinds.documents.roots import resolved


class DirectoryReducer:
    @staticmethod
    def reduce_directory(
        path: str | Path,
        recursive: bool = True,
        max_files: int | None = None,
        ignore_patterns: Sequence[str] | None = None,
    ) -> Report:
        started = time.perf_counter()
        crawl = Crawl(resolved(path), recursive, ignore_patterns or ())
        return rehearse(PathJob(crawl, max_files), None).timed(started)
