"""Which of a label's visible properties may name a node, and which may identify it."""

import re

from core.sources.schema import Table
from core.text import bare

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|code|number))$|[a-z](ID|Id|UUID|Key|Code|Number)$")


def plain_names(label: Table) -> list[str]:
    """Those such as `name` or `productName`, which are a node's name even if several share it."""
    own = bare(label.name)
    wanted = ("name", f"{own}name", "title", f"{own}title", "displayname", "fullname")
    return [key for name in wanted for key in _simple(label) if bare(key) == name]


def other_names(label: Table) -> list[str]:
    """Those such as `companyName` or `shipName`, which may belong to something else."""
    return [key for key in _simple(label) if bare(key).endswith("name")]


def likely_keys(label: Table) -> list[str]:
    """Every text or whole number, the likeliest to be the label's key first."""
    own = ("id", f"{bare(label.name)}id")
    names = plain_names(label)
    return sorted(
        _simple(label),
        key=lambda key: (
            (key,) not in label.unique_keys,
            bare(key) not in own,
            key not in names,
            not _ID.search(key),
        ),
    )


def _simple(label: Table) -> list[str]:
    return [c.name for c in label.columns if set(c.type.split(" | ")) <= {"STRING", "INTEGER"}]
