"""Points editable installs at the copy of the project that is being tested.

Python imports this module as it starts. SPECORCH_MOVES lists folders in pairs: each original, and
then its copy.
"""

from __future__ import annotations

import glob
import importlib.machinery
import importlib.util
import os
import sys


def use_the_copy(original: str, copy: str) -> None:
    def moved(given: str) -> str:
        path = os.path.realpath(given) if os.path.isabs(given) else given

        def inside(folder: str) -> bool:
            return (path + os.sep).startswith(folder + os.sep)

        is_installed = "site-packages" in path or (sys.prefix != original and inside(sys.prefix))
        if inside(original) and not inside(copy) and not is_installed:
            return copy + path[len(original) :]
        return given

    sys.path[:] = map(moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({key: moved(path) for key, path in module.MAPPING.items()})


def add_unreachable_folders() -> None:
    """Python drops a line of a .pth file if it finds no such folder, as in the sandbox."""
    for site in [folder for folder in sys.path if folder.endswith("-packages")]:
        for file in glob.glob(os.path.join(glob.escape(site), "*.pth")):
            with open(file, "rb") as lines:
                paths = [os.fsdecode(line.rstrip()) for line in lines if line.startswith(b"/")]
            sys.path.extend(path for path in paths if path not in sys.path)


def run_the_hidden_module() -> None:
    """An installation may have a module of this name too."""
    later = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    others = [folder for folder in later if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_the_hidden_module()
add_unreachable_folders()
folders = os.environ.get("SPECORCH_MOVES", "").splitlines()
for pair in zip(folders[::2], folders[1::2]):
    use_the_copy(*pair)
