"""Reads back the tables that a driver prints."""

from itertools import groupby

Table = list[list[str]]


def parse(output: str) -> list[Table]:
    """Each table's cells, header first. A table has three rules, and log lines may lie between."""
    tables: list[Table] = []
    rules = 0
    for mark, lines in groupby(output.splitlines(), key=lambda line: line[:1]):
        if mark == "+":
            rules += len(list(lines))
        elif mark == "|":
            if rules % 3 == 1:
                tables.append([])
            tables[-1] += [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
    return tables
