import json

import pytest

from dume.kinds.registers.packs import FIRST_OPCODES
from tests.support.gateway import error_of


def declare(entity, name, data_type, **fields):
    return entity.post("/api/schema", json={"name": name, "data_type": data_type, **fields})


def load(entity, pack):
    return entity.post("/api/schema/load", json={"pack": pack})


def catalogue(entity):
    opcodes = entity.http.get("/api/schema", params={"entity_id": entity.name}).json()["opcodes"]
    return {each["name"]: each for each in opcodes}


def test_a_declared_key_refuses_a_misfit_by_name(entity):
    assert declare(entity, "max retries", "int", unit="tries").json()["name"] == "MAX_RETRIES"
    assert "MAX_RETRIES" in error_of(entity.mutate("max_retries", "many"), 400)
    assert entity.mutate("max_retries", "007").json()["event"]["human_value"] == 7


def test_a_key_in_use_keeps_its_opcode_and_is_stored_in_its_new_type(entity):
    entity.set(STAGE="beta")
    opcode = entity.registers()["STAGE"]["opcode"]
    declare(entity, "stage", "enum", enum_values=["alpha", "beta"]).raise_for_status()
    register = entity.registers()["STAGE"]
    assert (register["opcode"], int(register["raw_hex"][48:], 16)) == (opcode, 2)


def test_members_keep_their_numbers_when_an_enum_changes(entity):
    declare(entity, "stage", "enum", enum_values=["A", "B"])
    changed = declare(entity, "stage", "enum", enum_values=["C", "B"])
    assert changed.json()["enum_values"] == {"3": "C", "2": "B"}


def test_undo_does_not_bring_back_a_value_that_no_longer_fits(entity):
    entity.set(PORT="http")
    revision = entity.mutate("PORT", 80).json()["event"]["revision"]
    declare(entity, "port", "int")
    assert "PORT" in error_of(entity.post("/api/undo", json={"revision": revision}), 400)
    assert entity.state() == {"PORT": 80}


@pytest.mark.parametrize(
    ("name", "data_type", "fields", "status"),
    [
        ("ui_theme", "int", {}, 409),
        ("stage", "enum", {}, 400),
        ("stage", "enum", {"enum_values": ["a", "A"]}, 400),
        ("stage", "int", {"enum_values": ["a"]}, 400),
        ("stage", "date", {}, 400),
        ("a/b", "int", {}, 400),
        ("stage", "text", {"description": "x" * 2000}, 413),
    ],
)
def test_a_bad_declaration_changes_nothing(entity, name, data_type, fields, status):
    before = catalogue(entity)
    assert error_of(declare(entity, name, data_type, **fields), status)
    assert catalogue(entity) == before


@pytest.mark.parametrize(("pack", "first"), FIRST_OPCODES.items())
def test_a_pack_binds_only_on_the_entity_that_loads_it(new_entity, pack, first):
    loader, other = new_entity(), new_entity()
    loaded = load(loader, pack).json()["opcodes"]
    assert [each["opcode"] for each in loaded] == list(range(first, first + len(loaded)))
    enum = next(each["name"] for each in loaded if each["data_type"] == "enum")
    assert enum in error_of(loader.mutate(enum, "nonsense"), 400)
    assert other.mutate(enum, "nonsense").json()["event"]["opcode"] == 2001
    assert load(loader, pack).json()["opcodes"] == loaded


def test_bootstrap_loads_a_pack_for_the_directives_after_it(entity):
    response = entity.chat("Dume: Bootstrap Software-Dev\ndume: set build_status=passing")
    assert response.headers["x-dume-committed"] == "bootstrap, BUILD_STATUS"
    assert entity.state() == {"BUILD_STATUS": "PASSING"}


def test_a_pack_that_one_value_misfits_loads_nothing(entity):
    entity.set(TEST_COVERAGE="good")
    response = entity.chat("dume: bootstrap software_dev")
    assert "TEST_COVERAGE" in response.headers["x-dume-rejected"]
    assert "PROJECT_NAME" not in catalogue(entity)


def test_an_unknown_pack_is_answered_with_the_known_ones(entity, tmp_path):
    assert "game_dev" in entity.chat("dume: bootstrap games").headers["x-dume-rejected"]
    outside = tmp_path / "mine.json"
    outside.write_text(json.dumps({"opcodes": [{"name": "A"}]}))
    assert "game_dev" in error_of(load(entity, str(outside)), 404)


def test_a_pack_file_in_the_home_loads_by_name(gateway, entity):
    (gateway.home / "packs").mkdir(exist_ok=True)
    text = '\ufeff[[opcodes]]\r\nname = "oven heat"\r\ndata_type = "int"\r\n'
    (gateway.home / "packs" / "Baking.toml").write_bytes(text.encode())
    assert entity.chat("dume: bootstrap baking").headers["x-dume-committed"] == "bootstrap"
    assert catalogue(entity)["OVEN_HEAT"]["opcode"] == 2001


def test_an_exported_catalogue_imports_into_another_entity(new_entity):
    source, target = new_entity(), new_entity()
    source.set(FREE=1)
    declare(source, "stage", "enum", enum_values=["A", "B"], description="Where we are.")
    exported = {"opcodes": list(catalogue(source).values())}
    target.post("/api/schema/import", json=exported).raise_for_status()
    assert catalogue(target) == catalogue(source)


def test_a_packs_type_may_be_in_any_case_and_a_wrong_one_names_the_choices(entity):
    def imported(data_type):
        opcodes = [{"name": "oven\u00a0heat", "data_type": data_type}]
        return entity.post("/api/schema/import", json={"opcodes": opcodes})

    assert "int, " in error_of(imported("number"), 400)
    imported("INT").raise_for_status()
    assert catalogue(entity)["OVEN_HEAT"]["data_type"] == "int"
