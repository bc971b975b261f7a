"""The shape of the source tree. CMake checks that each layer includes only the layers that it names."""

import re
from collections import Counter

from paths import ROOT

MAX_MODULES = 14
FRONTS = ("cli", "server")
# Comments and character literals are matched only so that a quotation mark in them starts no string.
TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | '(?:\\.[^']*|[^'\\])'
    | R"(?P<edge>\w*)\((?P<raw>.*?)\)(?P=edge)" | "(?P<plain>(?:\\.|[^"\\])*)" """,
    re.DOTALL | re.VERBOSE,
)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def test_no_folder_has_too_many_modules():
    """A .cpp file and its header are one module."""
    modules = {file.with_suffix("") for file in (ROOT / "src").rglob("*") if file.suffix in (".cpp", ".h")}
    counts = Counter(module.parent.relative_to(ROOT).as_posix() for module in modules)
    assert counts["src/graph"] > 0
    assert {folder: count for folder, count in counts.items() if count > MAX_MODULES} == {}


def test_no_two_headers_define_a_type_of_one_name():
    """The linker would take the destructor of one for the other's, and say nothing."""
    names = Counter()
    for header in (ROOT / "src").rglob("*.h"):
        code = header.read_text()
        space = re.search(r"(?m)^namespace (\S+) {", code)
        types = re.findall(r"(?m)^(?:struct|class|enum class) (\w+)[^;\n]*{", code)
        names.update({(space and space[1], name) for name in types})
    assert names["voxport", "Tensor"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def flags_in_strings(code):
    """Each flag in a string literal, with the line on which the literal starts."""
    return [
        (code.count("\n", 0, token.start()) + 1, flag)
        for token in TOKEN.finditer(code)
        for flag in FLAG.findall((token["raw"] or token["plain"] or "").replace("\\n", " "))
    ]


def flags_of(voxport, *command):
    """The flags in the help of a command and of the commands below it."""
    text = voxport(*command, "--help").stdout
    commands = re.findall(r"(?m)^  ([a-z]+)\b", text.upper().partition("COMMANDS:")[2].lower().split("\n\n")[0])
    return set(FLAG.findall(text)).union(*(flags_of(voxport, *command, name) for name in commands))


def test_flags_are_found_in_strings_alone():
    code = """--left;  // "--comment"\nf('"', 1'000, "use \\"--one\\"", R"x(a "--two")x", "--" + three);"""
    assert flags_in_strings(code) == [(2, "--one"), (2, "--two")]


def test_no_string_below_the_fronts_names_a_flag(voxport):
    """Python and the server spell options in other ways. The flags of other programs, such as espeak-ng, may appear."""
    ours = flags_of(voxport)
    assert {"--beam-size", "--precision", "--port"} <= ours
    source = ROOT / "src"
    files = [file for file in source.rglob("*") if file.suffix in (".cpp", ".h")]
    found = [
        f"{file.relative_to(ROOT)}:{line}: {flag}"
        for file in sorted(files)
        if file.relative_to(source).parts[0] not in FRONTS
        for line, flag in flags_in_strings(file.read_text(encoding="utf-8"))
        if flag in ours
    ]
    assert not found, "\n".join(found)
