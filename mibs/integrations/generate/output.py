"""Generated text."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

NOTICE = "# Generated from the MIB modules by mibs/integrations/generate in rdma-snmp's source.\n"
WIDTH = 100
PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]\w*", re.IGNORECASE)

Document = dict[str, Any]


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return value if isinstance(value, str) and PLAIN.fullmatch(value) else json.dumps(value)


def _fits(value: Any, indent: int) -> bool:
    return not isinstance(value, (Mapping, list)) or indent + len(_inline(value)) <= WIDTH


def _block(value: Any, indent: int) -> Iterator[str]:
    pad = " " * indent
    if isinstance(value, list):
        for item in value:
            lines = [_inline(item)] if _fits(item, indent + 2) else list(_block(item, indent + 2))
            yield f"{pad}- {lines[0].lstrip()}"
            yield from lines[1:]
        return
    for key, item in value.items():
        if _fits(item, indent + len(f"{key}: ")):
            yield f"{pad}{key}: {_inline(item)}"
        else:
            yield f"{pad}{key}:"
            yield from _block(item, indent + 2)


def to_yaml(document: Document) -> str:
    """Not by PyYAML, which wraps and quotes differently from one version to the next."""
    return "".join(f"{line}\n" for line in _block(document, 0))
