"""Compile exported Unicode tables together with a program that prints what they hold."""

import subprocess

from support import require

STRICT = "-Wall -Wextra -Wpedantic -Werror"
# For each format: the table's file, the program's file, and the command that builds them.
BUILDS = {
    "unicode-c": ("table", "main.c", f"gcc -std=c99 {STRICT} -o run main.c"),
    "unicode-fortran": ("table", "main.f90", f"gfortran -std=f2008 {STRICT} -o run main.f90"),
    "unicode-go": ("table.go", "main.go", "go build -o run main.go table.go"),
    "unicode-rust": ("table.rs", "main.rs", "rustc --edition 2021 -D warnings -o run main.rs"),
}


class Driver:
    def __init__(self, format_name, source, folder):
        table, program, self.command = BUILDS[format_name]
        self.folder, self.table = folder, folder / table
        (folder / program).write_text(source)

    def output(self):
        compiler, *arguments = self.command.split()
        subprocess.run([require(compiler), *arguments], cwd=self.folder, check=True)
        return subprocess.check_output(self.folder / "run")
