"""Child processes that skip the seconds that a new Python takes to import spaCy and torch."""

import os
import runpy
import signal
import subprocess
import sys
import traceback
from functools import partial


class ForkedPopen(subprocess.Popen):
    """Runs `python -c` and `python -m` in a fork of this process, and pip or any other as usual.

    Not for a test of what a new process imports, loads or caches.
    """

    def __init__(self, command, **options):
        program, *arguments = (str(part) for part in command if part != "-P")
        if program == sys.executable and arguments[1:2] != ["pip"]:
            # Called in the child once its pipes are in place. It never returns to the exec.
            options["preexec_fn"] = partial(_run_and_exit, arguments, options.get("env") or {})
        super().__init__(command, **options)


def _run_and_exit(arguments, environment):
    status = 1
    try:
        # Popen waits until the child has closed its end of a pipe for errors.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww")
        # A shell's background job ignores Ctrl-C, and so would its children.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.environ.update(environment)
        sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
        flag, target, *rest = arguments
        sys.argv = [flag, *rest]
        if flag == "-m":
            runpy.run_module(target, run_name="__main__")
        else:
            exec(target, {"__name__": "__main__"})
        status = 0
    except SystemExit as stop:
        status = int(bool(stop.code))
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
