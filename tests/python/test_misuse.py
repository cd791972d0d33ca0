import subprocess
import sys
from pathlib import Path

import misuse
import pytest


@pytest.mark.parametrize("name", misuse.CASES)
def test_the_process_survives(name: str, tmp_path: Path) -> None:
    # Development mode poisons freed objects, and checks that the allocator's caller has the GIL.
    # Python 3.12 warns of any fork beside threads.
    command = [sys.executable, "-SXdev", "-Wignore::DeprecationWarning", misuse.__file__, name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
