"""Reading back what a report shows."""

import re
import shutil
import subprocess

import pypdfium2
from bs4 import BeautifulSoup

_NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?"
_SETTINGS = r"95%|5% level|need 0\.95|the \d+ models|(?:at least|within) 6|of 1 \w+ in"  # not results


def page_of(folder):
    return BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")


def results_text(page):
    heading = page.find("h2", string="Results, to paste")
    return " ".join(own.text for own in heading.find_next_siblings("p") if own.find_previous_sibling("h2") is heading)


def numbers_not_in_tables(page):
    tabled = " ".join(cell.text for cell in page.select("td")).replace("−", "-")
    said = set(re.findall(_NUMBER, re.sub(_SETTINGS, "", results_text(page)).replace("−", "-")))
    assert len(said) > 10
    return said - set(re.findall(_NUMBER, tabled))


def text_of_pdf(path):
    (page,) = pypdfium2.PdfDocument(path.read_bytes())
    return page.get_textpage().get_text_bounded()


def assert_latex_fits(folder):
    """Where LaTeX is installed, every table compiles and stays within a plain article's margins."""
    if not shutil.which("pdflatex"):
        return
    inputs = "".join(rf"\input{{{path.name}}}" for path in folder.glob("*.tex"))
    source = rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{inputs}\end{{document}}"
    (folder / "all.tex").write_text(source)
    subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=folder, check=True, capture_output=True)
    assert re.findall(r"Overfull \\hbox.*", (folder / "all.log").read_text("latin-1")) == []
