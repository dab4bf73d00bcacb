"""The prompts, one text file each, with `$name` for what is filled in."""

from functools import cache
from importlib.resources import files
from string import Template


def prompt(name: str, /, **values: object) -> str:
    return _template(name).substitute(values).strip()


@cache
def _template(name: str) -> Template:
    return Template(files(__name__).joinpath(f"{name}.txt").read_text(encoding="utf-8"))
