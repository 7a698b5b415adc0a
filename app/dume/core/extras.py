"""How to add an extra to this very install."""

import sys


def how_to_add(extra: str) -> str:
    """Names the interpreter, since a bare `pip` may be another's, and a clone may not exist."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'the {extra} extra: {python} -m pip install "dume-gateway[{extra}]"'
