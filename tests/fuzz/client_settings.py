"""Whatever a client's settings hold, `dume run` refuses by name or can start it, and edits none.

An input's first byte chooses the file. `dume doctor` reads the same files, and must not fail.
"""

import json
import os
from contextlib import suppress

from dume.core.errors import DumeError
from dume.surfaces.cli.client_settings import local_targets
from dume.surfaces.run.belongings import Belongings
from tests.surfaces.test_run_clients import CLINE_FILE, A, User, claude_at, cline_with

WORDS = ["\n- ", ": ", "&a ", "*a", "<<: ", "!!", "${{ secrets.A }}", "2024-13-01", "\\u0000", "[]"]
_MODEL = {"name": "a", "provider": "openai", "apiBase": A, "roles": ["chat"], "uses": "./b"}
_AIDER = {"model": "openai/a", "set-env": ["A=b"], "alias": "a:b", "openai-api-base": A}
_CODEX = f'model_provider = "a"\n[model_providers.a]\nbase_url = "{A}"\n'
_FILES = [
    ("claude-code", ".claude/settings.json", claude_at(A) | {"model": "opus"}),
    ("cline", CLINE_FILE, cline_with("openai-compatible", baseUrl=A, auth={"token": "a"})),
    ("codex", ".codex/config.toml", _CODEX),
    ("continue", ".continue/config.yaml", {"models": [_MODEL], "rules": [{"uses": "./a"}]}),
    ("continue", ".continue/config.yaml", "a: &a\n  provider: ollama\nmodels:\n- <<: *a\n"),
    ("aider", ".aider.conf.yml", _AIDER | {"env-file": "a", "model-settings-file": "b"}),
    ("aider", ".aider.model.settings.yml", [{"name": "a", "extra_params": {"api_base": A}}]),
    ("aider", ".env", f'OPENAI_API_BASE="{A}"\nexport AIDER_ALIAS=[a:b, c]\nOPENAI_API_KEY=${{A}}'),
]


def prepare(folder):
    user = User(folder, None)
    os.environ["HOME"] = str(user.home)

    def check(data):
        client, name, _ = _FILES[int.from_bytes(data[:1]) % len(_FILES)]
        path = user.write(name, "")
        path.write_bytes(data[1:])
        user.files = {path: data[1:]}
        try:
            list(local_targets())
            with Belongings(folder) as user.belongings, suppress(DumeError):
                launch = user.prepare(client)
                words = [*launch.arguments, *launch.variables.values()]
                assert b"\0" not in b"".join(map(os.fsencode, words))
        finally:
            path.unlink()

    texts = (it if isinstance(it, str) else json.dumps(it) for _, _, it in _FILES)
    return [bytes([number]) + text.encode() for number, text in enumerate(texts)], check
