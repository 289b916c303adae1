"""Follow a page of the manual as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
_BLOCK = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```$")


def follow(page, folder):
    """Run each block of a page in a folder, and return all that they printed.

    A Python block that begins with a file's name, as a comment, is saved under that name.
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = ""
    for language, text in _BLOCK.findall((DOCS / page).read_text("utf-8")):
        if named := re.match(r"# (\S+\.py)\n", text):
            (folder / named[1]).write_text(text, "utf-8")
            continue
        words = ["sh", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(
            words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout + done.stderr
    return printed
