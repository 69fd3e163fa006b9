"""Each ecosystem's own reader takes our manifests, and tables go where each board wants them."""

import subprocess
from pathlib import Path

import pytest
from random_models import random_model

from hamboost import export_c
from hamboost.verify import parity


@pytest.fixture
def exported(hamboost):
    def export(format):
        random_model(0).save("model.json")
        for _ in range(2):  # it may replace its own files
            hamboost(f"export model.json --format {format} --name pets -o pets")
        return Path("pets").resolve()

    return export


def test_platformio_takes_both_manifests(exported):
    from platformio.package.manifest.parser import ManifestParserFactory
    from platformio.package.manifest.schema import ManifestSchema

    folder = exported("arduino")
    for file in ("library.json", "library.properties"):
        parsed = ManifestParserFactory.new_from_file(str(folder / file)).as_dict()
        assert not ManifestSchema().validate(parsed)
        assert parsed["name"] == "pets" and parsed["headers"] == ["pets.h"]


def test_esp_idf_takes_the_manifest(exported):
    from idf_component_tools.manager import ManifestManager

    manager = ManifestManager(exported("cmake"), "pets")
    assert manager.is_valid and str(manager.load().version) == "1.0.0"


# Stand-ins for the commands that each build system defines, since neither can be installed here.
BUILD_SYSTEMS = {
    "esp-idf": """set(ESP_PLATFORM 1)
        macro(idf_component_register SRCS file INCLUDE_DIRS folder)
          add_library(part ${file})
          target_include_directories(part PUBLIC ${folder})
        endmacro()""",
    "zephyr": """set(ZEPHYR_CURRENT_MODULE_DIR pets)
        macro(zephyr_library_named name)
          add_library(part)
        endmacro()
        macro(zephyr_library_sources file)
          target_sources(part PRIVATE ${file})
        endmacro()
        macro(zephyr_include_directories folder)
          target_include_directories(part PUBLIC ${folder})
        endmacro()""",
}


@pytest.mark.toolchain("cmake", "make")
@pytest.mark.parametrize("system", BUILD_SYSTEMS)
def test_the_cmake_folder_registers_with_other_build_systems(exported, system):
    exported("cmake")
    Path("main.c").write_text('#include "pets.h"\nint main(void) { return pets_self_test(); }')
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.13)\nproject(app C)\n{BUILD_SYSTEMS[system]}\n"
        "add_subdirectory(pets)\nadd_executable(app main.c)\ntarget_link_libraries(app part)\n"
    )
    subprocess.run("cmake -B build && cmake --build build && build/app", shell=True, check=True)


@pytest.mark.usefixtures("few_rows")
@pytest.mark.parametrize(
    ("flag", "section"),
    [
        ("-DESP8266", ".irom.text.model_tables"),
        ("-D__IMXRT1062__", ".progmem.model_tables"),
        ('-DHAMBOOST_TABLE_PLACE=__attribute__((section(".mine")))', ".mine"),
    ],
)
def test_tables_are_placed_and_still_read_right(flag, section, tmp_path, monkeypatch):
    model = random_model(0)
    assembly = subprocess.check_output(
        ["cc", flag, "-S", "-o-", export_c(model, tmp_path)[1]], text=True
    )
    assert section in assembly
    monkeypatch.setenv("CC", f"cc '{flag}'")
    assert next(parity.verify(model, ["host"])).ok


@pytest.mark.usefixtures("few_rows")
def test_zig_compiles_for_the_host_where_there_is_no_cc(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert next(parity.verify(random_model(0), ["host"])).ok
