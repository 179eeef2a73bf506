"""Checks the image against what the model is told, which comes on stdin, and uses each library."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys

import docx
import matplotlib.pyplot as plt
import pandas as pd
import pdfplumber
import pptx
import pypdf
import scipy.stats
import sklearn.linear_model
import xlrd
import yaml

python, libraries, node, programs = re.fullmatch(r"Python (\S+) \((.*)\), Node (\d+), (.*)", sys.stdin.read()).groups()
assert sys.version.startswith(python + ".")
assert subprocess.check_output(["node", "--version"], text=True).startswith(f"v{node}.")
print("libraries:", len([importlib.metadata.version(name) for name in libraries.split(", ")]))
programs = re.split(", | and ", programs)
print("programs:", len([subprocess.check_output([name, "-v" if name == "unzip" else "--version"]) for name in programs]))

sources = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
print("uncompiled:", [s for s in sources if s.startswith("/usr") and s.endswith(".py") and not os.path.exists(importlib.util.cache_from_source(s))])

table = pd.DataFrame(yaml.safe_load("{day: [1, 2, 3], kg: [5, 10, 15]}"))
assert round(scipy.stats.linregress(table.day, table.kg).slope) == 5
assert round(sklearn.linear_model.LinearRegression().fit(table[["day"]], table.kg).coef_[0]) == 5
assert xlrd.colname(27) == "AB"
table.to_excel("a.xlsx")
table.to_parquet("a.parquet")
letter = docx.Document()
letter.add_paragraph("30")
letter.save("a.docx")
pptx.Presentation().save("a.pptx")
plt.figure().text(0.5, 0.5, "tide")
plt.savefig("a.pdf")
print(
    "documents:",
    pd.read_excel("a.xlsx").kg.sum(),
    pd.read_parquet("a.parquet").kg.sum(),
    docx.Document("a.docx").paragraphs[0].text,
    pypdf.PdfReader("a.pdf").pages[0].extract_text(),
    pdfplumber.open("a.pdf").pages[0].extract_text(),
)
