"""Let a worker import the program's main script only if that starts no second run."""

import ast
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType


@cache  # A script whose first run has no guard is never safe to import.
def is_guarded() -> bool:
    """Tell whether this call comes from under a script's ``if __name__ == "__main__":``."""
    main = vars(sys.modules["__main__"])
    lines = [line for frame, line in traceback.walk_stack(None) if frame.f_globals is main]
    try:
        statements = ast.parse(Path(main["__file__"]).read_bytes()).body
    except (KeyError, OSError, SyntaxError, ValueError):  # A notebook, a prompt, standard input.
        return False
    return any(
        isinstance(each, ast.If)
        and ast.unparse(each.test) in ("__name__ == '__main__'", "'__main__' == __name__")
        and each.lineno <= line <= (each.end_lineno or 0)
        for each in statements
        for line in lines[-1:]
    )


@contextmanager
def hidden_unless_guarded() -> Iterator[None]:
    """Hide the script from a process that is being spawned, which would run it again."""
    main = sys.modules["__main__"]
    if not is_guarded():
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
