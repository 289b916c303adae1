"""Text as LaTeX, and how wide it will be."""

import re

from fusekit.report.table import one_line, spans

_SPECIALS = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    # At the start of a row, the line break before it would read these as its own.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
# LaTeX's text fonts have no Greek, which names of methods often do.
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
        "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
_SYMBOLS = {letter: rf"$\{name}$" for letter, name in _GREEK.items()} | {
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
    "≈": r"$\approx$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "∞": r"$\infty$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\to$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\mathsection$",
}
_SHIFTS = {"": "{}", "_": r"\textsubscript{{{}}}", "^": r"\textsuperscript{{{}}}"}

# The width of letters in Computer Modern at 9 points. Most papers' fonts are narrower.
_POINTS = dict.fromkeys(" ~.,:;'!|()[]-fijlrtI", 3.2) | dict.fromkeys("MWmw%@&+=", 8.6)
_CAPITAL_POINTS, _OTHER_POINTS = 7.0, 4.7
_BOLD_SHARE, _SHIFTED_SHARE = 1.16, 0.8
_CITATION = re.compile(r"\\cite\{([^}]*)\}")
_SHIFTED = re.compile(r"\\textsu(?:b|per)script\{([^{}]*)\}")


def escaped(text: str) -> str:
    """Return LaTeX that prints this text as it is, on one line."""
    return _escaped(one_line(text))


def titled(title: str) -> str:
    """Return LaTeX for a metric's title, with its raised and lowered parts."""
    return "".join(_SHIFTS[shift].format(_escaped(text)) for shift, text in spans(one_line(title)))


def raised(marks: str) -> str:
    return _SHIFTS["^"].format(escaped(marks)) if marks else ""


def points(latex: str) -> float:
    """Estimate, on the safe side, how wide this module's LaTeX is in a small font."""
    shifted = sum(map(points, _SHIFTED.findall(latex)))
    text = _CITATION.sub(lambda cited: "[00" + ", 00" * cited[1].count(",") + "]", latex)
    text = re.sub(r"\\(textbf|underline|allowbreak)", "", _SHIFTED.sub("", text))
    text = re.sub(r"[{}$\\]", "", re.sub(r"\\[A-Za-z]+", "X", text))
    plain = sum(
        _POINTS.get(each, _CAPITAL_POINTS if each.isupper() else _OTHER_POINTS) for each in text
    )
    return plain * (_BOLD_SHARE if r"\textbf" in latex else 1) + shifted * _SHIFTED_SHARE


def _escaped(text: str) -> str:
    # Fonts join these pairs into one sign.
    apart = re.sub("([-',])(?=\\1)", r"\1{}", text.translate(_SPECIALS))
    return apart.translate(str.maketrans(_SYMBOLS))
