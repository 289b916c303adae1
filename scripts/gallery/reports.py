"""The report page, and an exported table and figures. They need chromium, LaTeX and poppler."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image as Pillow
from PIL import ImageOps
from playwright.sync_api import sync_playwright

import fusekit
from fusekit.cli.report import report
from scripts.gallery.panels import PICTURES

_WIDTH = 1100
_DATASETS, _METHODS = ("demo_exposure", "demo_focus"), ["mean", "dwt", "gff", "laplacian"]
_ARTICLE = r"""\documentclass[twocolumn]{article}\usepackage{booktabs}\pagestyle{empty}
\begin{document}\input{table}\clearpage\bibliographystyle{unsrt}\bibliography{references}
\end{document}"""


def page(run: Path) -> None:
    view = "?scene=coffee&shown=laplacian&shown=dwt&a=laplacian&b=dwt&metric=qabf&view=3_-1.4_-1.2"
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab = browser.new_page(viewport={"width": 1300, "height": 2400})
        tab.goto(f"{(run / 'report.html').as_uri()}{view}&sources=false")
        tab.add_style_tag(content="header, section:not(#viewer, #scenes) { display: none }")
        tab.locator("body").screenshot(path=run / "page.png")
    _save(Pillow.open(run / "page.png"), "report.jpg")


def table(paper: Path) -> None:
    (paper / "article.tex").write_text(_ARTICLE)
    for program in ("pdflatex", "bibtex", "pdflatex", "pdflatex"):
        subprocess.run([program, "article"], cwd=paper, check=True, input=b"", capture_output=True)
    subprocess.run(["pdftoppm", "-r", "160", "-gray", "article.pdf", "page"], cwd=paper, check=True)
    pages = (Pillow.open(path) for path in sorted(paper.glob("page-*")))
    sheet = next(each for each in pages if ImageOps.invert(each).getbbox())
    printed = sheet.crop(ImageOps.invert(sheet).getbbox())
    _save(ImageOps.expand(printed, 16, "white").quantize(16), "table.png")


def figures(paper: Path) -> None:
    for name in ("figure", "differences", "curves"):
        _save(Pillow.open(paper / f"{name}.png"), f"{name}.jpg")


def _save(picture: Pillow.Image, name: str) -> None:
    if name.endswith(".jpg"):
        picture = picture.convert("RGB")
        picture.thumbnail((_WIDTH, 2 * _WIDTH), Pillow.Resampling.LANCZOS)
    picture.save(PICTURES / name, quality=78, optimize=True)


def page_table_and_figures() -> None:
    with TemporaryDirectory() as folder:
        runs, paper = [Path(folder, name) for name in _DATASETS], Path(folder, "paper")
        for run in runs:
            metrics = ["gt_psnr", "gt_ssim", "qabf"]
            fusekit.run(_METHODS, run.name, metrics=metrics, out=run)
        options = "--figure panels --figure differences --figure curves --column rank"
        scenes = "--scene demo_exposure/rocket --scene demo_focus/coffee"
        words = [*map(str, runs), "-o", str(paper), *options.split(), *scenes.split()]
        report.main(words, standalone_mode=False)
        page(runs[1])
        table(paper)
        figures(paper)
