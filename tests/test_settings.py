import os
import re
import tomllib
from pathlib import Path

import pytest

from dume.core.errors import SettingsError
from dume.gateway.upstream.config import PRESETS, Upstreams
from dume.settings import Settings, UpstreamSettings, load_settings
from tests.support.gateway import SETTING_PREFIXES

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "config/dume.example.toml"


@pytest.fixture(autouse=True)
def load(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)

    def load(toml="", **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        (tmp_path / "dume.toml").write_text(toml, encoding="utf-8")
        return load_settings(tmp_path / "dume.toml")

    return load


def test_the_example_lists_every_setting_with_its_default(load):
    text = re.sub(r"(?m)^#(?=[\w\[])", "", EXAMPLE.read_text(encoding="utf-8"))
    listed = tomllib.loads(text)
    assert set(listed) == set(Settings.model_fields)
    assert set().union(*listed["upstreams"].values()) == set(UpstreamSettings.model_fields)
    settings, defaults = load(text), load_settings(EXAMPLE)
    assert defaults == load()
    unset = {name for name, field in Settings.model_fields.items() if field.default is None}
    without_default = {"upstreams", *unset}
    assert settings.model_dump(exclude=without_default) == defaults.model_dump(
        exclude=without_default
    )
    environment = {"OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b", "LAB_API_KEY": "c"}
    assert len(Upstreams(settings, environment).named) == len(listed["upstreams"])


def test_the_manual_names_every_setting_and_preset():
    manual = (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8")
    presets = [word for name, each in PRESETS.items() for word in (name, *each[:2]) if word]
    words = [*Settings.model_fields, *UpstreamSettings.model_fields, *presets]
    assert [word for word in words if f"`{word}`" not in manual] == []


def test_a_prefixed_variable_outranks_the_bare_one_which_outranks_the_file(load):
    assert load("upstream_timeout = 1", UPSTREAM_TIMEOUT="2").upstream_timeout == 2
    assert load("upstream_timeout = 1", DUME_UPSTREAM_TIMEOUT="3").upstream_timeout == 3


def test_settings_as_people_type_them(load):
    toml = '\ufeffassistant_writes = "Propose"\r\nupstream_base_url = " http://localhost:8000/ "'
    settings = load(toml, DUME_LOG_LEVEL="DEBUG", DUME_PORT="")
    assert (settings.assistant_writes, settings.log_level, settings.port) == (
        "propose",
        "debug",
        8095,
    )
    assert settings.upstream_base_url == "http://localhost:8000/v1"


def test_a_relative_home_lies_beside_its_file(load, tmp_path):
    assert load('home = "data"').home == tmp_path / "data"


@pytest.mark.parametrize(
    ("toml", "name"),
    [
        ("port = true", "port"),
        ("upstream_timeout = true", "upstream_timeout"),
        ('upstream_base_url = "localhost:11434"', "upstream_base_url"),
        ('upstream_base_url = "http://me:hunter2@localhost/v1"', "upstream_base_url"),
        ('default_entity_id = " "', "default_entity_id"),
        ('[upstreams.mine]\napi_key = "hunter2"', "upstreams.mine.api_key"),
        ('[upstreams.mine]\nmodels = "gpt-*"', "upstreams.mine.models"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(load, toml, name):
    with pytest.raises(SettingsError, match=f"Setting {name} .*dume.toml") as refusal:
        load(toml)
    assert "hunter2" not in refusal.value.message


def test_a_bad_variable_is_named(load):
    with pytest.raises(SettingsError, match="DUME_WORKERS"):
        load(DUME_WORKERS="many")
    with pytest.raises(SettingsError, match=r"allowed_hosts.*JSON"):
        load(DUME_ALLOWED_HOSTS="a,b")
