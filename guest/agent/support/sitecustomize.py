"""Holds a started Python until the call arrives.

Python imports this module before it opens its script. So once this returns, the script runs as any
`python main.py` does, with none of these frames on its stack.
"""

import gc
import os
import site
import sys

ORDERS = 3
ANSWERS = 4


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


def freeze() -> None:
    """Make the collector leave what is loaded so far alone, which shortens the exit above all."""
    gc.collect()
    gc.freeze()
    # The script's globals must be collected, or the files it leaves open are never flushed.
    script = type(sys)("__main__")
    vars(script).update(vars(sys.modules["__main__"]))
    sys.modules["__main__"] = script


def wait() -> bool:
    """Serve rehearsals until the call comes. Returns False in a rehearsal's copy of the process."""
    while True:
        os.write(ANSWERS, b".")
        if os.read(ORDERS, 1) != b"?":
            return True
        child = os.fork()
        if child == 0:
            _, writer = os.pipe()
            os.dup2(writer, 1)
            os.dup2(writer, 2)
            return False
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


def admit_user_site() -> None:
    """Let a script import what it installs with pip. Python skips this folder while it is absent."""
    folder = site.getusersitepackages()
    os.makedirs(folder, exist_ok=True)
    if folder not in sys.path:
        later = [i for i, entry in enumerate(sys.path) if entry.endswith("-packages")]
        sys.path.insert(min(later, default=len(sys.path)), folder)


def main() -> None:
    sys.path.remove(os.path.dirname(__file__))
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # The image's own sitecustomize, which this one hides.
    except ImportError:
        sys.modules[__name__] = this
    if "CORDON_PRELOAD" in os.environ:
        preload()
    freeze()
    called = wait()
    os.close(ANSWERS)
    with open(ORDERS if called else os.devnull, "rb", buffering=0) as orders:
        adopt(orders.readall() or b"PATH=")
    reseed()
    if "HTTPS_PROXY" in os.environ:
        admit_user_site()


main()
