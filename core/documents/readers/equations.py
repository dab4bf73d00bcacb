"""Equations on one line, as people type them: `(a+b)/2`, `10^-4`, `√(x)`."""

import re
from collections.abc import Iterable
from typing import Any

Element = Any

_SIMPLE = re.compile(r"[-−]?(?:\d+(?:[.,]\d+)?|[^\W\d_]|[∞∘°′])")
_INVISIBLE = str.maketrans("\u2061\u2062\u2063\u2064", "    ")
_SCRIPTS = {"sub": "_", "sup": "^"}
_MATHML_SCRIPTS = {
    "msub": "_",
    "msup": "^",
    "msubsup": "_^",
    "munder": "_",
    "mover": "^",
    "munderover": "_^",
}


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def office_equation(element: Element) -> str:
    """Of Word's and PowerPoint's markup, OMML."""
    name = local_name(element)
    if name == "t":
        return str(element.text or "").translate(_INVISIBLE)
    if name in ("del", "moveFrom") or name.endswith("Pr"):
        return ""
    pieces = [(local_name(child), office_equation(child)) for child in element]
    written = _structure(element, dict(pieces), [text for kind, text in pieces if kind == "e"])
    if written is not None:
        return written
    if name in ("m", "oMathPara"):
        return "; ".join(text for _, text in pieces if text)
    return _joined(pieces)


def _structure(element: Element, parts: dict[str, str], items: list[str]) -> str | None:
    base = parts.get("e", "")
    scripts = "".join(mark + _grouped(parts[k]) for k, mark in _SCRIPTS.items() if parts.get(k))
    name = local_name(element)
    if name == "f":
        bar = " choose " if _setting(element, "type", "") == "noBar" else "/"
        return _grouped(parts.get("num", "")) + bar + _grouped(parts.get("den", ""))
    if name == "d":
        inside = _setting(element, "sepChr", "|").join(items)
        return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
    limit = _grouped(parts.get("lim", ""))
    return {
        **dict.fromkeys(("sSub", "sSup", "sSubSup"), _base(base) + scripts),
        "sPre": f"{scripts} {base}",
        "rad": _root(base, parts.get("deg", "")),
        "nary": f"{_setting(element, 'chr', '∫')}{scripts} {base}",
        "func": f"{parts.get('fName', '').strip()} {base}",
        "limLow": f"{base}_{limit}",
        "limUpp": f"{base}^{limit}",
        "acc": _grouped(base) + _setting(element, "chr", "\u0302"),
        "bar": _grouped(base) + "\u0305",
        "eqArr": "; ".join(items),
        "mr": ", ".join(items),
    }.get(name)


def _setting(element: Element, name: str, default: str) -> str:
    found = element.find(f"{{*}}{local_name(element)}Pr/{{*}}{name}")
    return default if found is None else str(next(iter(found.attrib.values()), default))


def mathml_equation(element: Element) -> str:
    name = local_name(element)
    if name.startswith("annotation") or not isinstance(element.tag, str):
        return ""
    pieces = [(local_name(child), mathml_equation(child)) for child in element]
    if not pieces:
        return str(element.text or "").strip().translate(_INVISIBLE)
    first, *rest = texts = [text for _, text in pieces]
    if name in _MATHML_SCRIPTS:
        marked = zip(_MATHML_SCRIPTS[name], rest, strict=False)
        return _base(first) + "".join(mark + _grouped(text) for mark, text in marked)
    return {
        "mfrac": "/".join(map(_grouped, texts)),
        "msqrt": _root(_joined(pieces), ""),
        "mroot": _root(first, "".join(rest)),
        "mfenced": f"{element.get('open', '(')}{', '.join(texts)}{element.get('close', ')')}",
        "mtable": "; ".join(texts),
        "mtr": ", ".join(texts),
    }.get(name) or _joined(pieces)


def _joined(pieces: Iterable[tuple[str, str]]) -> str:
    """Three and a half must not become 31/2, nor half of x 1/2x."""
    shown = [(kind, text) for kind, text in pieces if text]
    line, was_run = "", True
    for (kind, text), (_, following) in zip(shown, [*shown[1:], ("", "")], strict=False):
        is_run = kind in ("r", "t", "ins", "mi", "mn", "mo", "mtext")
        if kind in ("f", "mfrac") and re.match(r"[\w(√]", following):
            text = f"({text})"
        is_apart = not (is_run and was_run) and line[-1:].isalnum() and text[0].isalnum()
        line += " " * is_apart + text
        was_run = is_run
    return line


def _root(base: str, degree: str) -> str:
    return f"{_grouped(base)}^(1/{_grouped(degree)})" if degree else f"√({base})"


def _base(text: str) -> str:
    return text if text.isalpha() or len(text) < 2 else _grouped(text)


def _grouped(text: str) -> str:
    text = text.strip()
    return text if _SIMPLE.fullmatch(text) or re.fullmatch(r"\([^()]*\)", text) else f"({text})"
