"""Random writes against a plain dictionary."""

import re
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from dume.core import tags
from dume.core.errors import DumeError
from dume.core.record import Flag
from dume.core.values import same
from dume.kinds.registers.block import render_block
from dume.kinds.registers.history import list_history
from dume.kinds.registers.state import list_registers

BUDGET = 30
KEYS = st.sampled_from(["A", "B", "C", "LONGER_NAME"])
VALUES = st.sampled_from([1, 1.0, True, "1", "a | b", "x" * 25, "y" * 40, "z" * 300])
STEPS = st.lists(
    st.tuples(st.just("set"), KEYS, VALUES)
    | st.tuples(st.just("unset"), KEYS, st.none())
    | st.tuples(st.sampled_from(["LOCKED", "PINNED"]), KEYS, st.booleans()),
    min_size=4,
    max_size=14,
)


def apply(writer, verb, key, value):
    with suppress(DumeError):  # caught inside the write, as a turn's directives are
        if verb == "set":
            writer.set(key, value)
        elif verb == "unset":
            writer.unset(key)
        else:
            writer.mark(key, Flag[verb], value)


def predict(model, verb, key, value, origin):
    """The model maps a key to its value and its marks."""
    _, marks = model.get(key, (None, frozenset()))
    if origin != "rest" and "LOCKED" in marks:
        return model
    if verb == "set":
        return model | {key: (value, marks)}
    if verb == "unset" or key not in model:
        return {name: held for name, held in model.items() if name != key}
    return model | {key: (model[key][0], marks | {verb} if value else marks - {verb})}


def is_models(register):
    return register.origin == "assistant" and not register.record.locked


def comparable(model):
    return {key: (repr(value), marks) for key, (value, marks) in model.items()}


def check(registers, model, opcodes):
    found = registers.read(list_registers)
    assert comparable(model) == {
        each.key: (
            repr(each.value),
            {n for n in ("LOCKED", "PINNED") if each.record.flags & Flag[n]},
        )
        for each in found
    }
    for each in found:
        assert opcodes.setdefault(each.key, each.record.opcode) == each.record.opcode
    assert len(set(opcodes.values())) == len(opcodes)

    entries = {each.key: tags.entry(each.key, each.value) for each in found}
    whole = tags.state_block(registers.entity.id, entries.values(), 0) if found else ""
    assert registers.block(10_000).text == whole
    block = registers.block()
    assert tags.tokens(block.text) <= BUDGET
    assert block.text == registers.read(lambda *at: [render_block(*at, BUDGET, 0)])[0].text
    assert list(block.entries.items()) == [e for e in entries.items() if e[0] in block.entries]
    left_out = re.search(r"(\d+) more left out", block.text)
    assert len(block.entries) + (int(left_out[1]) if left_out else 0) == len(found)


@settings(max_examples=30)
@given(steps=STEPS, origins=st.lists(st.sampled_from(["rest", "human", "assistant"]), min_size=14))
def test_registers_follow_the_model_and_undo_walks_all_the_way_back(new_registers, steps, origins):
    registers, models, opcodes = new_registers(budget=BUDGET), [{}], {}
    for step, origin in zip(steps, origins, strict=False):
        head = registers.store.head()
        models_own = [r.key for r in registers.read(list_registers) if is_models(r)]
        takes_over = step[0] == "set" and step[1] in models_own and origin != "assistant"
        receipt = registers.write(lambda writer, step=step: apply(writer, *step), origin)
        model = predict(models[-1], *step, origin)
        changed = comparable(model) != comparable(models[-1]) or takes_over
        assert receipt.revision == head + changed
        if changed:
            models.append(model)
            newest = registers.read(list_history)[0]
            assert (newest.key, newest.origin) == (step[1], origin)
            assert same(newest.value, model.get(step[1], [None])[0])
        check(registers, model, opcodes)
    assert len(registers.read(list_history)) == len(models) - 1
    for model in reversed(models[:-1]):
        registers.undo()
        check(registers, model, opcodes)


@settings(max_examples=30)
@given(sizes=st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 40)), max_size=12))
def test_a_block_amended_in_place_is_the_one_that_a_scan_renders(new_registers, sizes):
    registers = new_registers(budget=30)
    for key, size in [("A", 1), ("B", 1), ("C", 1), *sizes]:
        registers.write(lambda writer, key=key, size=size: writer.set(key, "é" * size))
        assert [registers.block()] == registers.read(lambda *at: [render_block(*at, 30, 0)])
