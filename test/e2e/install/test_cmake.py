"""cmake --install, and how the plugin is linked."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from licenses import ROWS, check_expression, check_licenses
from shell import ROOT, report, run

from harness import BUILD, PLUGINS, tool

SYSTEM = re.compile(r"/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|gcc_s)\.so[.0-9]*)$|^linux-vdso")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(tool("cmake"), "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved [here]")


def test_installation_can_move(prefix, data_file, tmp_path):
    dump = [tool("h5dump"), "-d", "x", "-c", "1,1,1", data_file]
    run(prefix / "bin" / "h5jet", "run", "--stats", tmp_path / "stats", "--", *dump)
    assert json.loads((tmp_path / "stats").read_text())["reads_served"] > 0
    assert report(prefix / "bin" / "h5jet", "inspect", "--json", "--hdf5", sys.prefix, data_file)["datasets"]
    for binary in (prefix / "bin" / "h5jet", prefix / "lib" / "h5jet" / "libh5jet.so"):
        for library in re.findall(r"=> (.*) \(", run("ldd", binary).stdout):
            assert SYSTEM.search(library) or library.startswith(str(prefix)), library


def test_installation_carries_licenses(prefix):
    check_licenses(prefix)


def test_missing_license_is_reported_and_can_be_supplied(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "THIRD-PARTY.md").write_text("| absent | Absent | compiled in | MIT |\n")
    (tmp_path / "LICENSE").touch()
    script = f'cmake_minimum_required(VERSION 3.25)\nproject(user NONE)\ninclude("{ROOT}/cmake/Licenses.cmake")\n'
    (tmp_path / "CMakeLists.txt").write_text(script)
    configure = [tool("cmake"), "-S", tmp_path, "-B", tmp_path / "build"]
    assert "No licence text was found for: absent" in run(*configure).stderr
    assert "No licence text was found for: absent" in run(*configure, "-DH5JET_REQUIRE_LICENSES=ON", status=1).stderr
    (tmp_path / "texts" / "absent").mkdir(parents=True)
    (tmp_path / "texts" / "absent" / "COPYING").write_text("terms")
    run(*configure, f"-DH5JET_LICENSE_DIR={tmp_path / 'texts'}")
    run(tool("cmake"), "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix" / "share" / "licenses" / "h5jet" / "absent" / "COPYING").read_text() == "terms"


def test_cmake_package(prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "prefix")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        find_package(h5jet 0.1 REQUIRED)
        add_executable(user user.cc)
        target_link_libraries(user PRIVATE h5jet::headers ${CMAKE_DL_LIBS})
        target_compile_definitions(user PRIVATE PLUGIN="${h5jet_PLUGIN_DIR}/libh5jet.so")
        add_custom_command(TARGET user POST_BUILD COMMAND h5jet::command --version)
    """)
    includes = "".join(f"#include <h5jet/{header.name}>\n" for header in (ROOT / "include" / "h5jet").iterdir())
    (tmp_path / "user.cc").write_text(f"""{includes}
        #include <dlfcn.h>
        #include <cstdio>
        int main() {{
          void* function = dlsym(dlopen(PLUGIN, RTLD_NOW), "h5jet_version");
          std::printf("h5jet %s\\n", reinterpret_cast<decltype(&h5jet_version)>(function)());
        }}
    """)
    variables = {"CXX": tool("g++"), "CMAKE_PREFIX_PATH": tmp_path / "prefix"}
    run(tool("cmake"), "-S", tmp_path, "-B", tmp_path / "build", env=variables)
    printed = run(tool("cmake"), "--build", tmp_path / "build").stdout
    assert run(tmp_path / "build" / "user").stdout in printed


def test_plugin_exports_only_its_interface():
    table = run("nm", "--dynamic", "--defined-only", "--portability", PLUGINS / "libh5jet.so").stdout
    declared = re.findall(r"(h5jet_\w+)\(", (ROOT / "include" / "h5jet" / "plugin.h").read_text())
    assert {line.split()[0] for line in table.splitlines()} == {"H5PLget_plugin_info", "H5PLget_plugin_type", *declared}


def test_no_symbol_crosses_to_or_from_the_host(data_file, tmp_path, jet):
    rivals = [f"{sys.prefix}/lib/lib{name}.so" for name in ("tbb", "tbbmalloc", "zstd", "deflate", "lz4", "stdc++")]
    tracing = {"LD_PRELOAD": ":".join(rivals), "LD_BIND_NOW": 1, "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": "trace"}
    jet.run([tool("h5diff"), data_file, shutil.copy(data_file, tmp_path / "copy.h5")], env=tracing, options="threads=2")
    (trace,) = jet.folder.glob("trace.*")
    bindings = re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]: \w+ symbol `([^']+)'", trace.read_text())
    is_ours = {path: Path(path).is_relative_to(PLUGINS) for path in {path for entry in bindings for path in entry[:2]}}
    assert any(is_ours[source] and "libtbb" in target for source, target, _ in bindings)
    crossing = [entry for entry in bindings if is_ours[entry[0]] != is_ours[entry[1]] and not SYSTEM.search(entry[1])]
    assert [entry for entry in crossing if entry[2] not in ("stderr", "stdout", "stdin")] == []


def test_conda_recipe_keeps_up():
    recipe = (ROOT / "package" / "conda" / "recipe.yaml").read_text()
    libraries = (ROOT / "environment.yml").read_text().partition("# Libraries")[2].partition("# Tests")[0]
    assert set(re.findall(r"- ([\w-]+)", libraries)) <= set(re.findall(r"- ([\w-]+)", recipe))
    assert {name.removesuffix("-devel") for name in re.findall(r"- ([\w-]+)", libraries)} <= {row[0] for row in ROWS}
    check_expression(re.search(r"license: (.+)", recipe)[1])
    assert f'version: "{run(BUILD / "bin" / "h5jet", "--version").stdout.split()[1]}"' in recipe
