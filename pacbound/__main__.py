"""The entry point of the command line.

It imports almost nothing at the top, so that Ctrl-C is handled from the start.
"""

import gc
import os
import signal
import sys
from types import FrameType


def _is_importing(frame: FrameType | None) -> bool:
    """Return whether this frame is running inside an import."""
    while frame is not None:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            return True
        frame = frame.f_back
    return False


def _on_interrupt(number: int, frame: FrameType | None) -> None:
    """Handle Ctrl-C: raise `KeyboardInterrupt`, or exit at once if an import is under way.

    An exception that is raised while NumPy or torch is being imported turns into a different
    exception, or crashes the process.
    """
    if not _is_importing(frame):
        raise KeyboardInterrupt
    print("pacbound: interrupted; earlier results are unchanged", file=sys.stderr, flush=True)
    os._exit(130)


def _on_stop(number: int, frame: FrameType | None) -> None:
    """Handle SIGTERM and SIGHUP by raising `SystemExit`, so that unfinished files are cleaned up.

    These signals come from a cancelled job or a closed terminal. During an import, exit at once, as
    `_on_interrupt` does.
    """
    if _is_importing(frame):
        os._exit(128 + number)
    sys.exit(128 + number)


def main() -> None:
    """Install the signal handlers, tune the garbage collector and run the command line."""
    for name in ("SIGTERM", "SIGHUP"):
        stop = getattr(signal, name, None)  # Windows has no SIGHUP, and nohup ignores it
        if stop and signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, _on_stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)
    # Collect rarely: importing torch and SymPy creates a million objects that live to the end, and
    # little garbage.
    gc.set_threshold(100_000)
    # By default torch's threads spin for long while they wait for each other, which takes the core
    # from the very thread that they wait for if the machine is busy.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        from .commands.app import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # otherwise the collector scans all those objects again at exit


if __name__ == "__main__":
    main()
