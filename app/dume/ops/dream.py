"""Consolidating an entity's episodes."""

from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field

from dume.ops.operation import Call, Model, operation


class Lesson(Model):
    columns: ClassVar[tuple[str, ...]] = ("cluster", "content")

    id: str | None  # none yet for a new lesson in a dry run
    cluster: str
    content: str
    derived_from: list[str]


class Dreamt(Model):
    dry_run: bool
    lessons: list[Lesson]
    archived: list[str]
    notes: list[str]


@operation("destroys", route="POST /api/dream", command="dream")
def dream(
    call: Call, dry_run: Annotated[bool, Field(description="Change nothing.")] = False
) -> Dreamt:
    """Turn recurring episodes into lessons, and archive faded ones."""
    from dume.learning.dream import Dream

    author = replace(call.author, origin="dream")
    dreaming = Dream(call.runtime.records, author, call.entity, call.runtime.judge)
    done = dreaming.preview() if dry_run else dreaming.run()
    lessons = [
        Lesson(
            id=each.id or None,
            cluster=each.metadata["cluster"],
            content=each.content,
            derived_from=list(each.derived_from),
        )
        for each in done.lessons
    ]
    archived = [each.id for each in done.archived]
    notes = [] if lessons or archived else ["No episodes have newly recurred or faded."]
    return Dreamt(dry_run=dry_run, lessons=lessons, archived=archived, notes=notes)
