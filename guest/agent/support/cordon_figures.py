"""Writes the figures that the code shows to the output folder."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

OUT = "/out/"
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

cell = 0
count = 0
# The figure that was shown or closed last.
latest: Any = None


def next_path() -> str:
    global count
    while True:
        count += 1
        path = f"{OUT}figure-{count:02}.png"
        if not os.path.lexists(path):
            return path


def saved(figure: Any) -> str | None:
    """Return the path under which this cell saved a figure as it is now: "" for a stream, or None."""
    when, path = vars(figure).get("_cordon_saved", (None, None))
    return path if when == cell and not figure.stale else None


def show_figure(figure: Any, *_args: object, **_kwargs: object) -> None:
    global latest
    latest, path = figure, saved(figure) or ""
    if not (path.startswith(OUT) and path.lower().endswith(PICTURES)):
        figure.savefig(next_path(), format="png", bbox_inches="tight")


def open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    if not helpers or not helpers.Gcf.figs:
        return []
    figures = [manager.canvas.figure for _, manager in sorted(helpers.Gcf.figs.items())]
    return [figure for figure in figures if figure.axes or figure.texts or figure.images]


def drawn_figures() -> list[Any]:
    """Leave out the empty ones that pyplot makes at any call, such as that of title."""
    return [
        figure
        for figure in open_figures()
        if figure.texts or figure.images or any(axes.has_data() or axes.texts or axes.tables for axes in figure.axes)
    ]


def show_rest() -> None:
    """Show the figures that a cell leaves open, unless it has saved them."""
    for figure in drawn_figures():
        if saved(figure) is None:
            show_figure(figure)


def close_all() -> None:
    """End a cell. The next one starts on a new figure."""
    global cell, latest
    cell += 1
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    if helpers and helpers.Gcf.figs:
        active = helpers.Gcf.get_active().canvas.figure
        if active in drawn_figures():
            latest = active
        helpers.Gcf.destroy_all()


def show_value(value: Any) -> bool:
    """Show a figure, a part of one, or anything that can draw itself as a PNG."""
    artists = sys.modules.get("matplotlib.artist")
    part = value[0] if isinstance(value, (list, tuple)) and value else value
    if artists and isinstance(part, artists.Artist) and part.figure is not None:
        show_figure(part.figure.figure)  # The first may be a subfigure.
        return True
    data = value._repr_png_() if hasattr(type(value), "_repr_png_") else None
    if isinstance(data, bytes):
        with open(next_path(), "wb") as picture:
            picture.write(data)
    return isinstance(data, bytes)


def adapt_figure(module: Any) -> None:
    import functools

    save = module.Figure.savefig

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, *args: object, **kwargs: object) -> None:
        save(figure, fname, *args, **kwargs)
        figure.stale = False
        figure._cordon_saved = cell, os.path.abspath(os.fsdecode(fname)) if isinstance(fname, (str, os.PathLike)) else ""

    module.Figure.savefig, module.Figure.show = savefig, show_figure


def adapt_pyplot(pyplot: Any) -> None:
    save = pyplot.savefig

    def show(*_args: object, **_kwargs: object) -> None:
        for figure in open_figures():
            show_figure(figure)
        pyplot.close("all")

    def savefig(*args: object, **kwargs: object) -> None:
        # After show, or in a later cell, pyplot would save a new and empty figure.
        (save if latest is None or drawn_figures() else latest.savefig)(*args, **kwargs)

    pyplot.show, pyplot.savefig = show, savefig


def adapt_pillow(module: Any) -> None:
    def show(image: Any, *_args: object, **_kwargs: object) -> None:
        image.convert("RGBA").save(next_path())

    module.Image.show = show


ADAPTERS: dict[str, Callable[[Any], None]] = {
    "matplotlib.figure": adapt_figure,
    "matplotlib.pyplot": adapt_pyplot,
    "PIL.Image": adapt_pillow,
}


class Finder:
    """Adapts those libraries as they are imported. A backend would not do: scripts often choose Agg."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec is None:
            return None
        run = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            run(module)
            if module.__name__ == name:  # An archive has one loader for all its modules.
                ADAPTERS[name](module)

        spec.loader.exec_module = exec_module
        found: ModuleSpec = spec
        return found


def install() -> None:
    sys.meta_path.insert(0, Finder())
