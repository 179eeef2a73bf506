"""Fails if a letter has no glyph, or if matplotlib had to look for its fonts in this VM."""

import io
import os
import warnings
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt

(cache,) = Path(matplotlib.get_cachedir()).glob("fontlist-*.json")
assert cache.stat().st_uid != os.getuid()

warnings.simplefilter("error")
styles = [{}, "default", "seaborn-v0_8", {"font.family": "serif", "axes.titleweight": "bold"}]
for style in styles:
    plt.style.use(style)
    plt.figure(figsize=(2, 1))
    plt.title("各港口 臺灣 日本語かな 한국어")
    plt.savefig(io.BytesIO(), format="png")
print(len(styles), "styles")
