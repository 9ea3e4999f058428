"""What every kind of installation must hold of its libraries' licences."""

import re

from shell import ROOT

NOTICE = (ROOT / "package" / "THIRD-PARTY.md").read_text()
ROWS = re.findall(r"^\| ([a-z]\S+) \| .+ \| `?(.+?)`? \| (.+) \|$", NOTICE, re.MULTILINE)
PHRASES = {
    "Apache-2.0": "Apache License Version 2.0",
    "BSD-2-Clause": "Redistributions in binary form must reproduce",
    "BSD-3-Clause": "endorse or promote products",
    "MIT": "Permission is hereby granted, free of charge",
    "GPL-3.0-only": "GNU GENERAL PUBLIC LICENSE Version 3",
    "GCC-exception-3.1": "GCC RUNTIME LIBRARY EXCEPTION Version 3.1",
}


def check_licenses(prefix):
    """The notice lists the libraries that are really there, and each has the text of the licence it is listed with."""
    folder = prefix / "share" / "licenses" / "h5jet"
    assert (folder / "THIRD-PARTY.md").read_text() == NOTICE
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    copies = {path.name.partition("-h5jet-")[0] for path in (prefix / "lib" / "h5jet" / "h5jet.libs").iterdir()}
    assert copies == {held_as for _, held_as, _ in ROWS} - {"compiled in"}
    for package, _, expression in ROWS:
        text = " ".join(word for path in (folder / package).iterdir() for word in path.read_text().split())
        for name in re.split(" OR | WITH ", expression):
            assert PHRASES[name] in text, (package, name)


def check_expression(expression):
    """A package's licence expression covers every library, by its first choice where it gives one."""
    assert set(expression.split(" AND ")) == {"Apache-2.0", *(row[2].partition(" OR ")[0] for row in ROWS)}
