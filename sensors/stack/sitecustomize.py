"""Send imports that would reach the operator's working tree to this checkout.

An editable install points at the operator's files, by a path entry or by a
finder of its own. Left alone, tests would pass or fail on the wrong code.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

OPERATOR = os.environ.get("KSTRL_OPERATOR_ROOT", "")
CHECKOUT = os.environ.get("KSTRL_CHECKOUT", "")
HERE = os.path.dirname(os.path.abspath(__file__))


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def moved(path: str) -> str:
    """Return the checkout's counterpart of a source path; others stay."""
    real = os.path.realpath(path) if os.path.isabs(path) else path
    stays = (CHECKOUT, HERE, os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix))
    if not within(real, OPERATOR) or "site-packages" in real:
        return path
    if any(within(real, folder) for folder in stays if within(folder, OPERATOR)):
        return path
    return CHECKOUT + real[len(OPERATOR) :]


class Finder:
    """Moves what the finders of editable installs find."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is cls or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is None:
                continue
            if spec.origin and moved(spec.origin) != spec.origin:
                from importlib.util import spec_from_file_location

                return spec_from_file_location(name, moved(spec.origin))
            return spec
        return None


if OPERATOR and CHECKOUT:
    sys.path[:] = [moved(entry) for entry in sys.path]
    if any("editable" in str(getattr(finder, "__module__", "")) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder)

# This file hides any other of its name, so run that one too.
sys.path[:] = [entry for entry in sys.path if entry != HERE]
ours = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules[__name__] = ours
