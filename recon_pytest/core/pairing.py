"""Pairs the items of two lists so that the pairs have the most in common."""

from collections.abc import Sequence
from math import inf


def best_pairs(shared: Sequence[Sequence[int]]) -> dict[int, int]:
    """Pairs rows with columns so that the sum of `shared[row][column]` is greatest.

    Gives the column of each paired row. A pair that shares nothing is left out.

    This is the Hungarian method. Rows join one at a time. Each takes a column, whose row then takes
    another column, and so on along the cheapest path to a free column. The prices are the method's
    "potentials", which keep those paths quick to find.
    """
    if not (shared and shared[0]):
        return {}
    if len(shared) > len(shared[0]):
        # The method needs at least as many columns as rows, so swap the two.
        turned = best_pairs(list(zip(*shared, strict=True)))
        return {row: column for column, row in turned.items()}

    width = len(shared[0])
    start = width  # an extra column, where each joining row is put so that its path has a start
    row_prices = [0.0] * len(shared)
    column_prices = [0.0] * (width + 1)
    row_of_column: dict[int, int] = {}
    for joining in range(len(shared)):
        row_of_column[start] = joining
        costs = dict.fromkeys(range(width), inf)  # the least known cost of each unreached column
        came_from = {}  # the column before each column, on the cheapest path to it
        reached = []
        column = start
        # Reach the cheapest column, and go on from the row that has it, until one is free.
        while column in row_of_column:
            reached.append(column)
            row = row_of_column[column]
            for other in costs:
                cost = -shared[row][other] - row_prices[row] - column_prices[other]
                if cost < costs[other]:
                    costs[other] = cost
                    came_from[other] = column
            # Of two columns that cost the same, a free one ends the search sooner.
            column = min(costs, key=lambda other: (costs[other], other in row_of_column))
            step = costs.pop(column)
            for other in reached:
                row_prices[row_of_column[other]] += step
                column_prices[other] -= step
            for other in costs:
                costs[other] -= step
        # Walk the path back, and move each row on it to the next column.
        while column != start:
            row_of_column[column] = row_of_column[came_from[column]]
            column = came_from[column]

    del row_of_column[start]
    return {row: column for column, row in row_of_column.items() if shared[row][column]}
