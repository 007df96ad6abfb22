"""A process that compiles the kernels into their cache, while this one goes on working.

A thread would not do: Numba's compiler is mostly Python, and would hold the GIL.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_PROGRAM = """
import importlib, json, os, pathlib, shutil, sys, threading

package, lock_file, spare_folder, sys.path[:] = json.loads(sys.argv[1])

def end_with_parent():
    os.read(0, 1)  # The pipe closes when the parent ends, even if it is killed.
    shutil.rmtree(spare_folder, ignore_errors=True)
    os._exit(1)

threading.Thread(target=end_with_parent, daemon=True).start()
if os.name == "posix":
    import fcntl
    # Of a server's many workers, one compiles. The others then find the cache filled.
    try:
        fcntl.flock(os.open(lock_file, os.O_RDONLY), fcntl.LOCK_EX)
    except OSError:
        pass
importlib.import_module(package + ".cache").spare_folders.append(pathlib.Path(spare_folder))
importlib.import_module(package + ".warm_up").load_every_kernel(may_compile=True)
os._exit(0)
"""


class Compiler:
    """It ends with this process at the latest. The kernels that it has finished stay cached."""

    def __init__(self) -> None:
        # In a frozen or embedded program, `sys.executable` would start that program again.
        if not Path(sys.executable or "").name.lower().startswith("python"):
            raise OSError("there is no Python executable to compile with. Call warm_up() first.")
        self.spare_folder, self._parent = Path(tempfile.mkdtemp(prefix="kernels-")), os.getpid()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.close)
        paths = [*map(str, sys.path), str(Path(__file__).parents[__name__.count(".")])]
        given = f"{__package__}.numba_kernels", __file__, str(self.spare_folder), paths
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, json.dumps(given)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # A Ctrl-C that the program survives must not end it.
        )

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def close(self) -> None:
        if self._parent != os.getpid():  # A forked child leaves it to its parent.
            return
        if self._process is not None:
            with self._process:
                self._process.kill()
        shutil.rmtree(self.spare_folder, ignore_errors=True)
