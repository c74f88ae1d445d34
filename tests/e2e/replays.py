"""Runs `eddy replay`, and reads its report."""

import re

from recordings import save

SAME, DIFFERENT, TROUBLE = 0, 1, 2


def replay(eddy, source, target, *flags):
    return eddy.command("replay", source, "--to", target.url, *flags)


def send(eddy, records, target, *flags):
    return replay(eddy, save(eddy, records), target, "--no-compare", "--concurrency", "1", *flags)


def reported(done):
    """Each endpoint, field and change of a report, with its count."""
    found = {}
    for endpoint, rows in re.findall(r"^(\w+ /.*)\n  FIELD .*\n((?:  .*\n)+)", done.stdout, re.M):
        for row in rows.splitlines():
            field, change, count, *_ = re.split(r"  +", row.strip())
            found[endpoint, field, change] = int(count)
    return found
