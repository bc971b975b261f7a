"""The shape of the source tree. CMake checks that each layer includes only the layers that it names."""

from collections import Counter

from paths import ROOT

MAX_MODULES = 14


def test_no_folder_has_too_many_modules():
    """A .cpp file and its header are one module."""
    modules = {file.with_suffix("") for file in (ROOT / "src").rglob("*") if file.suffix in (".cpp", ".h")}
    counts = Counter(module.parent.relative_to(ROOT).as_posix() for module in modules)
    assert counts["src/graph"] > 0
    assert {folder: count for folder, count in counts.items() if count > MAX_MODULES} == {}
