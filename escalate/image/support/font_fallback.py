def _fall_back_to_cjk() -> None:
    """Cordon's addition to matplotlib: try a Chinese, Japanese and Korean font after those that were asked for.

    A setting cannot do this. matplotlib falls back only along font.family, which most styles replace.
    """
    from matplotlib.font_manager import FontManager, FontProperties

    asked_for = FontManager._find_fonts_by_props

    def find(self: FontManager, prop: object, fontext: str = "ttf", directory: str | None = None, *args: bool, **kwargs: bool) -> list[str]:
        fonts: list[str] = asked_for(self, prop, fontext, directory, *args, **kwargs)
        if fontext != "ttf" or directory is not None:
            return fonts
        wanted = FontProperties._from_any(prop).get_weight()
        # The font has two weights, and matplotlib warns when it has to pick the nearest.
        heavy = wanted > 500 if isinstance(wanted, int) else wanted in ("semibold", "demibold", "demi", "bold", "heavy", "extra bold", "black")
        fallback = self.findfont(FontProperties(family=["Noto Sans CJK JP"], weight="bold" if heavy else "normal"))
        return fonts if fallback in fonts else [*fonts, fallback]

    FontManager._find_fonts_by_props = find


_fall_back_to_cjk()
