"""Writes the benchmark's documents with the libraries that people write them with.

Usage: generate.py FOLDER NAME=COUNT...

The extension of NAME is the format, and COUNT its rows, pages, slides or sections. A file that
exists is kept.
"""

import csv
import datetime
import json
import random
import sys
import zipfile
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from pathlib import Path

import docx
import pptx
import xlsxwriter
import xlwt
from odf import opendocument, table, text
from reportlab.pdfgen import canvas

VOCABULARY = (
    "the of and to in a is that for harbour tide vessel cargo berth pilot channel weather report "
    "quarter revenue measured across northern café between schedule inspection remains expected"
)
WORDS = VOCABULARY.split()
HEADER = ("id", "port", "remark", "tonnes", "share", "day")
Row = tuple[int, str, str, float, float, datetime.date]


def words(count: int) -> str:
    return " ".join(random.choices(WORDS, k=count))


def sentence(count: int = 60) -> str:
    return words(count).capitalize() + "."


def rows(count: int) -> Iterator[Row]:
    for i in range(count):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(days=i % 2000)
        remark = f"{words(3)}, {words(2)}"
        yield i + 1, words(1), remark, random.randrange(10**7) / 100, random.randrange(1000) / 1000, day


def cells(count: int) -> list[list[str]]:
    return [list(HEADER), *([str(value) for value in row] for row in rows(count))]


def write_csv(path: Path, count: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        writer.writerows(rows(count))


def write_xlsx(path: Path, count: int) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for i, row in enumerate(rows(count), 1):
            sheet.write_row(i, 0, row)


def write_xls(path: Path, count: int) -> None:
    book = xlwt.Workbook()
    sheet, date = book.add_sheet("Cargo"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for i, row in enumerate([HEADER, *rows(count)]):
        for j, value in enumerate(row):
            sheet.write(i, j, value, date if isinstance(value, datetime.date) else xlwt.Style.default_style)
    book.save(path)


def write_ods(path: Path, count: int) -> None:
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Cargo")
    for values in cells(count):
        row = table.TableRow(parent=sheet)
        for value in values:
            text.P(text=value, parent=table.TableCell(parent=row, valuetype="string"))
    book.spreadsheet.addElement(sheet)
    book.save(path)


def write_docx(path: Path, count: int) -> None:
    document = docx.Document()
    for _ in range(count):
        document.add_heading(words(4), 2)
        for _ in range(4):
            paragraph = document.add_paragraph(sentence() + " ")
            paragraph.add_run(words(3)).bold = True
        for _ in range(3):
            document.add_paragraph(words(8), "List Bullet")
        for row, values in zip(document.add_table(5, len(HEADER)).rows, cells(4)):
            for cell, value in zip(row.cells, values):
                cell.text = value
    document.save(str(path))


def write_odt(path: Path, count: int) -> None:
    document = opendocument.OpenDocumentText()
    for _ in range(count):
        text.H(outlinelevel=2, text=words(4), parent=document.text)
        for _ in range(4):
            text.P(text=sentence(), parent=document.text)
    document.save(path)


def write_rtf(path: Path, count: int) -> None:
    sections = (rf"{{\pard\outlinelevel1\b {words(4)}\par}}{{\pard {sentence(240)}\par}}" for _ in range(count))
    path.write_text(r"{\rtf1\ansi " + "\n".join(sections).replace("é", r"\'e9") + "}")


def write_pptx(path: Path, count: int) -> None:
    deck = pptx.Presentation()
    for _ in range(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = words(4)
        slide.placeholders[1].text = "\n".join(words(9) for _ in range(5))
        slide.notes_slide.notes_text_frame.text = sentence()
    deck.save(str(path))


def write_pdf(path: Path, count: int) -> None:
    pdf = canvas.Canvas(str(path))
    for _ in range(count):
        pdf.setFont("Helvetica-Bold", 16)
        pdf.drawString(60, 780, words(4).title())
        pdf.setFont("Times-Roman", 10)
        for line in range(30):
            pdf.drawString(60, 750 - 13 * line - 8 * (line // 6), words(15))
        for i, values in enumerate(cells(10)):
            for x, value in zip((60, 90, 150, 380, 440, 480), values):
                pdf.drawString(x, 280 - 16 * i, value)
        pdf.showPage()
    pdf.save()


def html(count: int) -> str:
    parts = ['<html><head><meta charset="utf-8"/><title>Report</title></head><body>']
    for i in range(count):
        parts.append(f"<h2>{words(4)}</h2>")
        parts += (f'<p class="text">{sentence()} <a href="https://example.com/{i}">{words(2)}</a></p>' for _ in range(4))
        parts.append("<ul>" + "".join(f"<li><b>{words(1)}</b> {words(7)}</li>" for _ in range(3)) + "</ul>")
        parts.append("<table>" + "".join("<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in cells(4)) + "</table>")
    return "\n".join(parts) + "</body></html>"


def write_html(path: Path, count: int) -> None:
    path.write_text(html(count), encoding="utf-8")


def write_epub(path: Path, count: int) -> None:
    items = "".join(f'<item id="c{i}" href="c{i}.xhtml" media-type="application/xhtml+xml"/>' for i in range(count))
    spine = "".join(f'<itemref idref="c{i}"/>' for i in range(count))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
        book.writestr("META-INF/container.xml", '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>')
        book.writestr("book.opf", f"<package><metadata/><manifest>{items}</manifest><spine>{spine}</spine></package>")
        for i in range(count):
            book.writestr(f"c{i}.xhtml", html(10))


def write_zip(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for i in range(count):
            archive.writestr(f"page{i}.html", html(10))


def write_eml(path: Path, count: int) -> None:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ann@example.com", "bo@example.com", words(5)
    mail.set_content("\n\n".join(sentence() for _ in range(count)))
    path.write_bytes(mail.as_bytes())


def write_json(path: Path, count: int) -> None:
    path.write_text(json.dumps([dict(zip(HEADER, row)) for row in rows(count)], default=str, indent=2))


def write_xml(path: Path, count: int) -> None:
    items = (f"<item><title>{words(5)}</title><description>{sentence()}</description></item>" for _ in range(count))
    feed = '<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>' + "\n".join(items) + "</channel></rss>"
    path.write_text(feed, encoding="utf-8")


def write_ipynb(path: Path, count: int) -> None:
    notebook: list[object] = []
    for i in range(count):
        printed = {"output_type": "stream", "name": "stdout", "text": [words(8) + "\n" for _ in range(5)]}
        notebook.append({"cell_type": "markdown", "metadata": {}, "source": [f"## {words(3)}\n", sentence()]})
        notebook.append({"cell_type": "code", "metadata": {}, "source": [f"show(cargo[{i}])"], "outputs": [printed]})
    path.write_text(json.dumps({"cells": notebook, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1))


def write_txt(path: Path, count: int) -> None:
    path.write_text("\n\n".join(sentence() for _ in range(count)), encoding="utf-8")


def main() -> None:
    for request in sys.argv[2:]:
        name, count = request.split("=")
        path = Path(sys.argv[1], name)
        if not path.exists():
            random.seed(name)
            write: Callable[[Path, int], None] = globals()["write_" + path.suffix[1:]]
            partial = path.with_name("partial-" + name)
            write(partial, int(count))
            partial.rename(path)


if __name__ == "__main__":
    main()
