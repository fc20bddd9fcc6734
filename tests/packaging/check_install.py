#!/usr/bin/env python3
"""check_install.py MESON BUILD COMPILER: installs the build in a scratch folder, and uses it as a stranger would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "docs/examples"
meson, build, compiler = sys.argv[1:]


def run(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


os.environ.pop("LD_LIBRARY_PATH", None)
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    run(meson, "install", "-C", build, "--no-rebuild", "--destdir", Path("root").resolve())
    (program,) = Path(scratch).glob("root/**/bin/orrery")
    (pkgconfig,) = Path(scratch).glob("root/**/pkgconfig")
    libraries = pkgconfig.parent

    def check_finds_the_modules(binary: str | Path) -> None:
        (line,) = [line for line in run("readelf", "-d", binary).splitlines() if "PATH)" in line]
        folders = line[line.index("[") + 1 : -1].replace("$ORIGIN", str(Path(binary).parent)).split(":")
        assert {Path(folder).resolve() for folder in folders if folder} == {libraries.resolve()}, line

    check_finds_the_modules(program)
    assert json.loads(run(program, "circumbinary", "predict", "-a", "5", "-e", "0.1", "-m", "0.3", "--json"))["stable"]

    # Each public header compiles from the installed tree, and all of each library links.
    search = {"PKG_CONFIG_PATH": str(pkgconfig)}
    flags = run("pkg-config", "--cflags", "--libs", *(f.stem for f in pkgconfig.iterdir()), "eigen3", **search).split()
    include = program.parents[1] / "include"
    headers = "".join(f"#include <{header.relative_to(include)}>\n" for header in sorted(include.glob("**/*.hpp")))
    Path("all.cpp").write_text(headers + "int main() {}\n")
    whole: list[str | Path] = ["-Wl,--whole-archive", *libraries.glob("liborrery-*.a"), "-Wl,--no-whole-archive"]
    run(compiler, "-std=c++20", "all.cpp", *whole, *flags, "-o", "all")
    run("./all")

    # The tutorial's program, from a Meson project and from a CMake project.
    for tool in ("meson", "cmake"):
        shutil.copy(EXAMPLES / "train.cpp", shutil.copytree(HERE / tool, tool))
    run(meson, "setup", "meson/build", "meson", CXX=compiler, **search)
    run("cmake", "-GNinja", "-S", "cmake", "-B", "cmake/build", f"-DCMAKE_PREFIX_PATH={include.parent}", CXX=compiler)
    for tool in ("meson", "cmake"):
        run("ninja", "-C", f"{tool}/build")
        check_finds_the_modules(f"{tool}/build/train")
        assert f"```text\n{run(f'{tool}/build/train')}```" in (EXAMPLES.parent / "tutorial.md").read_text()

    # As a subproject, Orrery configures without a warning, and stays C++20 and optimised whatever the parent.
    subprojects = Path(shutil.copytree("meson", "parent", ignore=shutil.ignore_patterns("build")), "subprojects")
    subprojects.mkdir()
    (subprojects / "orrery").symlink_to(HERE.parents[1])
    (subprojects / "orrery.wrap").write_text("[wrap-file]\n[provide]\ndependency_names = orrery-ml\n")
    options = ["--fatal-meson-warnings", "--force-fallback-for=orrery", "-Dcpp_std=c++17", "-Doptimization=0"]
    run(meson, "setup", "parent/build", "parent", *options, CXX=compiler)
    commands = json.loads(Path("parent/build/compile_commands.json").read_text())
    (words,) = [entry["command"].split() for entry in commands if entry["file"].endswith("tensor/dtype.cpp")]
    macros = run(
        compiler, *(word for word in words if word.startswith(("-O", "-std", "--"))), "-dM", "-E", "-xc++", os.devnull
    )
    assert "__OPTIMIZE__ 1" in macros and "__cplusplus 202002L" in macros
