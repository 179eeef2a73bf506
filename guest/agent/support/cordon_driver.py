"""Waits for the agent, and then runs one script or the cells of a session.

interpreter_linux.go describes the orders and the answers.
"""

from __future__ import annotations

import builtins
import gc
import io
import os
import site
import sys

import cordon_cell
import cordon_display
import cordon_figures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SCRIPT = "/work/main.py"
REHEARSE, RUN_SCRIPT, RUN_CELL = b"?", b"!", b"+"


def aside(descriptor: int) -> int:
    """Move a descriptor to where the caller's code does not meet it, and children do not get it."""
    moved = os.dup2(descriptor, descriptor + 200, inheritable=False)
    os.close(descriptor)
    return moved


ORDERS, ANSWERS = open(aside(3), "rb", closefd=False), aside(4)  # noqa: SIM115


def read(size: int) -> bytes:
    data = ORDERS.read(size)
    return data if len(data) == size else os._exit(1)


def read_field() -> bytes:
    return read(int.from_bytes(read(4), "little"))


def answer(status: int, value: str) -> None:
    text = value.encode(errors="backslashreplace")
    os.write(ANSWERS, bytes([status & 255]) + len(text).to_bytes(4, "little") + text)


def preload() -> None:
    """Import the slow libraries, and draw once to load the fonts and the PNG writer."""
    import contextlib  # Here, so that a plain Python does not load it.

    for name in ("numpy", "numpy.random", "pandas", "matplotlib.pyplot"):
        # The script meets the same error if it imports this.
        with contextlib.suppress(Exception):
            __import__(name)
    if "matplotlib.pyplot" in sys.modules:
        figure = sys.modules["matplotlib.figure"].Figure()
        figure.subplots().plot([0, 1])
        figure.savefig(os.devnull, format="png")


def wait() -> bytes:
    """Serve rehearsals until the call comes. A rehearsal's copy of the process gets its order back."""
    while True:
        answer(0, "")
        order = read(1)
        if order != REHEARSE:
            return order
        child = os.fork()
        if child == 0:
            _, writer = os.pipe()
            for descriptor in (1, 2, ANSWERS):
                os.dup2(writer, descriptor)
            return order
        os.waitpid(child, 0)


def adopt(pairs: bytes) -> None:
    """Replace the environment with NUL-separated NAME=value pairs."""
    wanted = dict(pair.split(b"=", 1) for pair in pairs.split(b"\0"))
    for name in os.environb.keys() - wanted.keys():
        del os.environb[name]
    for name, value in wanted.items() - os.environb.items():
        os.environb[name] = value


def reseed() -> None:
    """Part this process from the other clones of its snapshot."""
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed()
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["_name_sequence"] = None


def admit_user_site() -> str:
    """Let the code import what it installs with pip. Python skips this folder while it is absent."""
    folder = site.getusersitepackages()
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError:  # The disk is full, and the code may be about to mend that.
        return folder
    if folder not in sys.path:
        later = [i for i, entry in enumerate(sys.path) if entry.endswith("-packages")]
        sys.path.insert(min(later, default=len(sys.path)), folder)
    return folder


def new_main() -> dict[str, object]:
    """Return the globals of a fresh __main__. They are collected at the exit, which flushes open files."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module)["__builtins__"] = builtins
    return vars(module)


def run_script() -> int:
    if "HTTPS_PROXY" in os.environ:
        admit_user_site()
    sys.argv[:] = [SCRIPT]
    sys.path.insert(0, os.path.dirname(SCRIPT))
    scope, pid = new_main(), os.getpid()
    scope["__file__"] = SCRIPT
    with open(SCRIPT, "rb") as script:
        source = script.read()
    status, value = cordon_cell.run(source, SCRIPT, scope)
    if value and os.getpid() == pid:
        answer(status, value)
    return status


class Installs:
    """Follows what pip puts in the user's folder during a session."""

    def __init__(self) -> None:
        self.folder = admit_user_site()
        self.changed = 0
        self.known: set[str] = set()

    def notice(self) -> None:
        try:
            changed = os.stat(self.folder).st_mtime_ns
            if changed == self.changed:
                return
            names = set(os.listdir(self.folder))
        except OSError:
            return
        new, self.known, self.changed = names - self.known, names, changed
        if not new:
            return
        site.addsitedir(self.folder)  # An editable install is a .pth file.
        for name in sorted(new & sys.modules.keys()):
            if not str(getattr(sys.modules[name], "__file__", self.folder)).startswith(self.folder):
                print(f"The {name} that was installed is not the one in use: restart Python with os._exit(0).", file=sys.stderr)


def reopen_stdin(path: bytes) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    if descriptor != 0:
        os.dup2(descriptor, 0)
        os.close(descriptor)
    sys.stdin = open(0, encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115


def flush_files(scope: dict[str, object]) -> None:
    """Write out the files that variables hold open. A session has no exit that would."""
    for value in list(scope.values()):
        if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            file: Any = value
            try:
                if os.path.isfile(file.name):
                    file.flush()
            except (OSError, ValueError, AttributeError):  # It is closed, has no name, or meets the error again.
                pass


def run_cells(stdin: bytes) -> int:
    import linecache
    import signal

    reopen_stdin(stdin)
    sys.argv[:] = [""]
    sys.path.insert(0, "")
    scope, pid, installs = new_main(), os.getpid(), Installs()
    signal.signal(signal.SIGINT, cordon_cell.interrupt)
    vars(os)["system"] = cordon_cell.system
    while True:
        name, source, fed = read_field().decode(), read_field(), read_field()
        linecache.cache[name] = (len(source), None, [line.decode(errors="replace") + "\n" for line in source.splitlines()], name)
        if fed or getattr(sys.stdin, "closed", False):
            reopen_stdin(stdin)
        if b"import" in source:
            installs.notice()
        status, value = cordon_cell.run(source, name, scope)
        if os.getpid() != pid:
            return status
        flush_files(scope)
        if b"install" in source:
            installs.notice()
        answer(status, value)
        read(1)


def main() -> int:
    del sys.path[0]
    vars(builtins)["display"] = cordon_display.display
    cordon_figures.install()
    if "CORDON_PRELOAD" in os.environ:
        preload()
    cordon_cell.split(b"0\n0", SCRIPT)  # The first syntax tree makes the classes of all its nodes.
    # The collector then leaves what is loaded so far alone, which shortens the exit above all.
    gc.collect()
    gc.freeze()
    order = wait()
    adopt(b"PATH=" if order == REHEARSE else read_field())
    reseed()
    return run_cells(read_field()) if order == RUN_CELL else run_script()


sys.exit(main())
