"""Any format code shows any cell as a short text. An input is a number's 8 bytes and a code."""

import struct

from dume.intake.readers.office.number_formats import BUILT_IN, NumberFormat

WORDS = ["[>=100]", "[<0]", "[$€-407]", "[Red]", "[h]", "AM/PM", "General", "E+", "?/8", "@", "ge"]
_VALUES = (0, -0.5, 59.999999, 1234.5678, 2_958_465.5, 1e-300, 1e300)


def prepare(_folder):
    return [struct.pack("d", 45356.5) + code.encode() for code in BUILT_IN.values()], check


def check(data):
    [value] = struct.unpack("d", data[:8].ljust(8))
    number_format = NumberFormat(data[8:].decode(errors="ignore"), from_1904=len(data) % 2 == 1)
    for each in (value, *_VALUES):
        assert len(number_format.stored(repr(each))) < 2000
    assert number_format.text("\ue000" * 300).count("\ue000" * 300) <= 1
