"""Which episodes tell of the same thing. No I/O, and a bounded amount of work for each episode."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence

from dume.kinds.memories.model import Memory
from dume.learning.judging.questions import MAX_CHARACTERS
from dume.learning.judging.wording import telling_stems

_SIMILAR = 0.5  # words shared, of the words in either
_FEWEST_WORDS = 3
_FEWEST_WORDS_OF_A_TURN = 5
_CLUES = 12  # an episode is filed and sought under this many of its rarest words
_LEADERS_A_CLUE = 32
_COMPARED = 4


def skill_action(memory: Memory) -> str:
    action = memory.metadata.get("skill_action")
    return action.strip().casefold() if isinstance(action, str) else ""


def similar_groups(episodes: Sequence[Memory], tick: Callable[[], None]) -> list[list[Memory]]:
    """Each episode joins the earlier one that it most resembles, or leads a new group.

    It is compared with leaders only, so a chain of near neighbours cannot drift into one group.
    """
    worded = []
    for episode in episodes:
        tick()
        if words := _comparable(episode):
            worded.append((episode, words))
    frequency = Counter(word for _, words in worded for word in words)
    leaders: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_LEADERS_A_CLUE))
    groups: dict[int, list[Memory]] = {}
    for position, (episode, words) in enumerate(worded):
        tick()
        shared = sorted((frequency[word], word) for word in words if frequency[word] > 1)
        clues = [word for _, word in shared[:_CLUES]]
        likely = Counter(leader for clue in clues for leader in leaders[clue])
        scored = [(_overlap(words, worded[at][1]), at) for at, _ in likely.most_common(_COMPARED)]
        overlap, leader = max(scored, default=(0.0, position))
        if overlap >= _SIMILAR:
            groups[leader].append(episode)
        else:
            groups[position] = [episode]
            for clue in clues:
                leaders[clue].append(position)
    return list(groups.values())


def _comparable(episode: Memory) -> frozenset[str]:
    """Nothing for a greeting, a question or a long text, none of which reads as a lesson."""
    text = episode.content.strip()
    if len(text) > MAX_CHARACTERS or text.endswith(("?", "？", "؟")):
        return frozenset()
    words = telling_stems(text)
    fewest = _FEWEST_WORDS_OF_A_TURN if episode.thread else _FEWEST_WORDS
    return words if len(words) >= fewest else frozenset()


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)
