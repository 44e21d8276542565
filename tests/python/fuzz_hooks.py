"""Hooks for schemathesis. Random names stop at a 404, so most requests are given real ones."""

import zlib
from typing import Any

import schemathesis

Case = schemathesis.Case[Any]

REAL: dict[str, list[Any]] = {
    "id": [1, 2, 3],
    "to": ["lead", "team"],
    "bot": ["lead", "scout"],
    "name": ["scout"],
    "model": ["lead"],
    "owner": ["mia", "scout"],
    "person": ["mia"],
    "routine": ["digest"],
}


@schemathesis.hook
def map_case(_context: schemathesis.HookContext, case: Case) -> Case:
    # Chosen by the case itself, so that a seed gives the same run again.
    dice = zlib.crc32(ascii([case.path_parameters, case.query, case.body]).encode())
    if dice % 4 == 0:
        return case
    for part in (case.path_parameters, case.query, case.body):
        if not isinstance(part, dict):
            continue
        for field, values in REAL.items():
            if type(part.get(field)) is type(values[0]):
                part[field] = values[dice // 4 % len(values)]
    return case
