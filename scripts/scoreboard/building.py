"""Make a package's programs ready to run, each exactly as it is published."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from scoreboard.listing import PUBLISHED, Port

Command = list[str]


def _written(folder: Path, names: str, programs: Sequence[str]) -> list[str]:
    """Write each program to a file whose name is `names` with its number."""
    shutil.rmtree(folder, ignore_errors=True)
    paths = [folder.absolute() / names.format(n) for n in range(len(programs))]
    for path, program in zip(paths, programs, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(program, "utf-8")
    return list(map(str, paths))


def _compile(*command: object, **environment: str) -> None:
    subprocess.run(list(map(str, command)), check=True, env=os.environ | environment)


def _python(port: Port, programs: Sequence[str]) -> list[Command]:
    interpreter = port.command.split()[0]
    interpreter = os.path.abspath(shutil.which(interpreter) or interpreter)
    paths = _written(PUBLISHED / "pypi/build", "call{}.py", programs)
    return [[interpreter, "-X", "utf8", path] for path in paths]


def _javascript(port: Port, programs: Sequence[str]) -> list[Command]:
    return [["node", path] for path in _written(PUBLISHED / "npm/build", "call{}.mjs", programs)]


def _java(port: Port, programs: Sequence[str]) -> list[Command]:
    build = (PUBLISHED / "maven/build").absolute()
    packaged = [f"package call{n};\n{program}" for n, program in enumerate(programs)]
    sources = _written(build / "calls", "call{}/Main.java", packaged)
    _compile("javac", "-cp", f"{build}/*", *sources)
    java = ["java", "-Dfile.encoding=UTF-8", "-cp", f"{build}/calls:{build}/*"]
    return [[*java, f"call{n}.Main"] for n in range(len(programs))]


def _go(port: Port, programs: Sequence[str]) -> list[Command]:
    """Each program becomes a package, since linking one executable for each would be slow."""
    module = PUBLISHED / ("go/gomlx" if port.group == "gomlx" else "go")
    name, folder = (module / "go.mod").read_text().split()[1], module / "build/calls"
    numbers = range(len(programs))
    packages = [p.replace("package main", "package call", 1) for p in programs]
    _written(folder, "call{}/call.go", [f"{package}\nvar Main = main\n" for package in packages])
    imports = "".join(f'import call{n} "{name}/build/calls/call{n}"\n' for n in numbers)
    cases = "".join(f'case "{n}": call{n}.Main()\n' for n in numbers)
    (folder / "main.go").write_text(
        f'package main\nimport "os"\n{imports}func main() {{ switch os.Args[1] {{\n{cases}}} }}\n'
    )
    _compile("go", "build", "-C", folder, "-o", "calls", GOTOOLCHAIN="auto")
    return [[str(folder.absolute() / "calls"), str(n)] for n in numbers]


def _rust(port: Port, programs: Sequence[str]) -> list[Command]:
    cargo, numbers = PUBLISHED / "cargo", range(len(programs))
    modules = (f"mod call{n} {{\n{programs[n]}pub fn run() {{ main() }}\n}}\n" for n in numbers)
    calls = ", ".join(f"call{n}::run" for n in numbers)
    choice = "std::env::args().nth(1).unwrap().parse::<usize>().unwrap()"
    source = f"{''.join(modules)}fn main() {{ [{calls}][{choice}]() }}\n"
    _written(cargo / "examples", "calls.rs", [source])
    places = ["--manifest-path", cargo / "Cargo.toml", "--target-dir", cargo / "build"]
    wanted = ["--features", port.label, "--example", "calls"]
    _compile("cargo", "build", "--quiet", "--release", *places, *wanted)
    return [[str(cargo.absolute() / "build/release/examples/calls"), str(n)] for n in numbers]


def _cpp(port: Port, programs: Sequence[str]) -> list[Command]:
    build, numbers = (PUBLISHED / "llama.cpp/build").absolute(), range(len(programs))
    # A header that was included before a namespace adds nothing when it is included inside it.
    includes = dict.fromkeys(re.findall(r"(?m)^#include .*\n", "".join(programs)))
    spaces = "".join(f"namespace call{n} {{\n{programs[n]}}}\n" for n in numbers)
    cases = "".join(f'if (argv[1] == std::string("{n}")) call{n}::main();\n' for n in numbers)
    source = f"{''.join(includes)}{spaces}int main(int, char **argv) {{\n{cases}}}\n"
    (path,) = _written(build / "calls", "calls.cpp", [source])
    llama, program = build / "source/vendor/llama.cpp", build / "calls/calls"
    headers = [f"-I{llama}/include", f"-I{llama}/ggml/include"]
    library = [f"-L{build}/bin", "-lllama", f"-Wl,-rpath,{build}/bin"]
    _compile(os.environ.get("CXX", "c++"), "-std=c++17", *headers, path, "-o", program, *library)
    return [[str(program), str(n)] for n in numbers]


# By language: what gives, for each of a package's programs, the command that runs it.
BUILDERS: dict[str, Callable[[Port, Sequence[str]], list[Command]]] = {
    "python": _python,
    "javascript": _javascript,
    "java": _java,
    "go": _go,
    "rust": _rust,
    "cpp": _cpp,
}
