"""What a register may hold."""

import math
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from dume.core.errors import InvalidError
from dume.core.values import INT64, Value, spell

DataType = Literal["auto", "text", "int", "float", "bool", "enum"]

MINTED_OPCODES = range(2001, 65535)

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_EXPECTED = {"int": "a whole number", "float": "a number", "bool": "true or false"}


class Schema(Struct, frozen=True, omit_defaults=True):
    opcode: int
    name: str
    data_type: DataType = "auto"  # auto takes any value as it is given
    description: str = ""
    enum_values: dict[int, str] = {}
    unit: str = ""

    def fit(self, value: Value) -> Value:
        """The value as this register holds it. A misfit is refused by name."""
        if self.data_type == "auto":
            return value
        if self.data_type == "text":
            return spell(value)
        with suppress(ValueError, KeyError):
            return self._convert(spell(value).strip())
        expected = _EXPECTED.get(self.data_type) or "one of " + ", ".join(self.enum_values.values())
        raise InvalidError(f"{self.name} takes {expected}.", code="invalid_value")

    def enum_index(self, value: Value) -> int | None:
        return next((index for index, name in self.enum_values.items() if name == value), None)

    def _convert(self, text: str) -> Value:
        if self.data_type == "bool":
            return _TRUTHS[text.lower()]
        if self.data_type == "enum":
            members = {_loose(name): name for name in self.enum_values.values()}
            return members.get(_loose(text)) or self.enum_values[int(text)]
        if self.data_type == "int" and (whole := int(text.removesuffix(".0"))) in INT64:
            return whole
        if self.data_type == "float" and math.isfinite(real := float(text)):
            return real
        raise ValueError(text)


def _loose(member: str) -> str:
    return member.upper().replace("-", "_").replace(" ", "_")
