"""Gives each transcript to its entity, and commits the turns that are new, a few at a time."""

import shlex
import time
from collections import Counter
from functools import lru_cache

from msgspec.structs import replace

from dume.core.moments import DAY, local_day
from dume.core.names import Entity, name_hash
from dume.importing.chats.adopting import AdoptTurns, Past
from dume.importing.chats.captured import CapturedTurns, was_forgotten
from dume.importing.chats.turns import PastTurn, Transcript, survey, turns_in
from dume.importing.job import Job
from dume.kinds.conversations import cells
from dume.kinds.conversations.marks import find_place
from dume.kinds.conversations.model import Conversation, Person, Turn
from dume.kinds.conversations.switch import captures
from dume.portable.importing import ImportReport
from dume.projects.checkouts import look_at
from dume.projects.finding import Found, find_project
from dume.projects.here import save_found
from dume.projects.paths import is_absolute
from dume.store.contract import Snapshot

_BATCH_CHARACTERS = 2 << 20  # a chat's write waits for one such commit at most
_LEAST_CHARACTERS = 1000  # that a turn counts for
_MAX_PATH = 4096


class Conversations:
    """Give it a fork after its parent, and call `finish` at the end."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._call = job.call
        self._settings = job.call.runtime.settings
        self._person = Person(job.key_name)
        with self._call.read() as snapshot:
            only = job.call.entity if job.is_entity_named else None
            self._captured = CapturedTurns(snapshot, only)
        self._look_at = lru_cache(maxsize=1024)(look_at)

        self._waiting: dict[Entity, dict[bytes, Past]] = {}
        self._size = 0
        self._seen: set[bytes] = set()  # the marks of turns that the store would not know again
        self._waiting_marks: dict[bytes, bool] = {}  # with whether each turn has its reply
        self._previewed: set[bytes] = set()  # the sessions that a dry run has counted

        self._private: set[str] = set()  # sessions
        self._private_messages: set[str] = set()  # which a fork may have copied
        self._without_replies: set[str] = set()
        self._switched_off: Counter[str] = Counter()
        self._oldest = time.time()

    def home_of(self, folder: str) -> Found:
        """As the gateway would choose it for a client in that folder."""
        job = self._job
        if job.is_entity_named or not folder:
            return Found(job.call.entity)
        is_usable = is_absolute(folder) and folder.isprintable() and len(folder) <= _MAX_PATH
        if not (is_usable and self._settings.entity_from_working_directory):
            return Found(job.common_entity)
        with self._call.read() as snapshot:
            return find_project(snapshot, self._look_at(folder)) or Found(job.common_entity)

    def settle(self, home: Found) -> Found:
        """Binds the folder, once there is something for its project."""
        if not self._job.dry_run:
            save_found(self._call.runtime.records, self._call.grant, home)
        return Found(home.entity)

    def add(self, transcript: Transcript) -> None:
        home = self.home_of(transcript.folder)
        with self._call.read() as snapshot:
            is_on = captures(snapshot, home.entity, self._settings)
        if not is_on:
            self._switched_off[home.entity.name] += 1
            return
        found = survey(transcript, self._job.advance)
        lineage = {transcript.session, transcript.parent}
        if found.asks_for_privacy or lineage & self._private:
            self._private.add(transcript.session)
            self._private_messages.update(each.id for each in transcript.messages(None))
            return
        part = f"a part of the session {transcript.session}"
        if found.is_damaged:
            self._job.leave_out(part, "a line is damaged.")
        if found.has_unknown:
            self._job.leave_out(part, "a message is of a kind that Dume does not know.")
        if found.may_be_local:
            transcript = transcript._replace(is_private=True)
        if transcript.is_private:
            self._job.note("Sessions whose model may be local are recalled only to local models.")
        for past in turns_in(transcript, self._person, self._job.advance):
            if past.has_private_span or lineage & self._without_replies:
                self._without_replies.add(transcript.session)
            if turn := self._if_new(home.entity, transcript, past):
                home = self.settle(home)
                self._queue(home.entity, transcript, past.session, turn)

    def finish(self) -> None:
        self._commit()
        note = self._job.note
        if self._private:
            note(f"Left out because of `dume: private`: {_counted(len(self._private))}.")
        for name, count in self._switched_off.items():
            note(
                f"Left out because {name} stores no conversations: {_counted(count)}. Run "
                f"`dume capture on --entity {shlex.quote(name)}`, and then import again."
            )
        kept = self._settings.capture_days * DAY
        if kept and self._oldest < time.time() - kept:
            note(
                "Some turns are older than `capture_days`, which for them counts from today: they "
                f"stay until {local_day(min(time.time() + kept, 2**32))}. 0 keeps them for good."
            )

    def _if_new(self, entity: Entity, transcript: Transcript, past: PastTurn) -> Turn | None:
        heard = past.heard
        if heard.turn is None or past.id in self._private_messages:
            return None
        mark = self._mark(transcript, past.id, heard.turn.words)
        said = replace(heard.turn, marks=(mark, heard.mark) if past.session else (mark,))
        if transcript.session in self._without_replies:
            said = replace(said, reply="", todos=None, files=())
        if said.reply and self._waiting_marks.get(entity.id + mark) is False:
            self._commit()  # so that this copy can complete it
        with self._call.read() as snapshot:
            if not self._was_imported(snapshot, entity, mark, said):
                turn = replace(heard, turn=said).screened().turn
                assert turn is not None
                if not self._was_heard(snapshot, entity, transcript, past.session, turn):
                    return turn
                self._seen.add(entity.id + mark)
        self._job.count(entity, ImportReport(passed_over=Counter(turn=1)))
        return None

    def _was_imported(self, snapshot: Snapshot, entity: Entity, mark: bytes, turn: Turn) -> bool:
        if entity.id + mark in self._seen or entity.id + mark in self._waiting_marks:
            return True
        place = find_place(snapshot, entity, [mark])
        if place is None:
            return False
        stored = cells.read_turn(snapshot, entity, place.key)
        if stored is None:
            return not self._job.forgotten
        return bool(stored.reply or not turn.reply)

    def _was_heard(
        self, snapshot: Snapshot, entity: Entity, transcript: Transcript, session: bytes, turn: Turn
    ) -> bool:
        if self._captured.claim(snapshot, turn, session):
            return True
        last = find_place(snapshot, entity, [session])
        conversation = (
            cells.read_conversation(snapshot, entity, last.conversation) if last else None
        )
        if conversation and conversation.is_sealed:
            return True
        if last == find_place(snapshot, entity, [self._mark(transcript, transcript.session)]):
            last = None  # an import put it there
        return not self._job.forgotten and was_forgotten(snapshot, entity, turn, last)

    def _queue(self, entity: Entity, transcript: Transcript, session: bytes, turn: Turn) -> None:
        mark = self._mark(transcript, transcript.session)
        person = self._person
        conversation = Conversation(person.owner, 0, 0, person.label, transcript.client)
        sessions = self._waiting.setdefault(entity, {})
        past = sessions.setdefault(mark, Past(conversation, mark, session, []))
        if transcript.session in self._without_replies:
            past.conversation = replace(conversation, omits_replies=True)
        past.turns.append(turn)
        self._waiting_marks[entity.id + turn.marks[0]] = bool(turn.reply)
        self._oldest = min(self._oldest, turn.at)
        self._size += max(len(turn.text), _LEAST_CHARACTERS)
        if self._size > _BATCH_CHARACTERS:
            self._commit()

    def _commit(self) -> None:
        for entity, sessions in self._waiting.items():
            if self._job.dry_run:
                self._preview(entity, sessions)
            else:
                self._job.commit(entity, AdoptTurns(list(sessions.values()), self._job.forgotten))
        if self._job.dry_run:
            self._seen.update(self._waiting_marks)
        self._waiting = {}
        self._waiting_marks = {}
        self._size = 0

    def _preview(self, entity: Entity, sessions: dict[bytes, Past]) -> None:
        """A rehearsal would count a long session once for each of its commits."""
        added = Counter(conversation=0)
        with self._call.read() as snapshot:
            for mark, past in sessions.items():
                first = find_place(snapshot, entity, [mark])
                is_stored = first and cells.read_conversation(snapshot, entity, first.conversation)
                added["turn"] += len(past.turns)
                added["conversation"] += not (is_stored or mark in self._previewed)
        self._previewed.update(sessions)
        self._job.count(entity, ImportReport(added))

    def _mark(self, transcript: Transcript, *names: str) -> bytes:
        return name_hash("\0".join(("imported", transcript.client, self._person.key, *names)))


def _counted(conversations: int) -> str:
    return f"{conversations:,} conversation{'' if conversations == 1 else 's'}"
