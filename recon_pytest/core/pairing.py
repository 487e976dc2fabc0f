"""Pairs the items of two lists so that the pairs have the most in common."""

from collections.abc import Sequence
from math import inf


def best_pairs(shared: Sequence[Sequence[int]]) -> dict[int, int]:
    """Takes what each row shares with each column, and gives the column of each paired row.

    This is the Hungarian method: rows join one at a time, each along the cheapest path of
    exchanges. A pair that shares nothing is left out.
    """
    if not (shared and shared[0]):
        return {}
    if len(shared) > len(shared[0]):
        turned = best_pairs(list(zip(*shared, strict=True)))
        return {row: column for column, row in turned.items()}

    width = len(shared[0])
    start = width  # a column that stands for the row which is joining
    row_prices = [0.0] * len(shared)
    column_prices = [0.0] * (width + 1)
    rows_of: dict[int, int] = {}
    for joining in range(len(shared)):
        rows_of[start] = joining
        costs = dict.fromkeys(range(width), inf)  # of reaching each column that is not yet reached
        came_from = {}
        reached = []
        column = start
        while column in rows_of:
            reached.append(column)
            row = rows_of[column]
            for other in costs:
                cost = -shared[row][other] - row_prices[row] - column_prices[other]
                if cost < costs[other]:
                    costs[other] = cost
                    came_from[other] = column
            column = min(costs, key=lambda other: (costs[other], other in rows_of))
            step = costs.pop(column)
            for other in reached:
                row_prices[rows_of[other]] += step
                column_prices[other] -= step
            for other in costs:
                costs[other] -= step
        while column != start:
            rows_of[column] = rows_of[came_from[column]]
            column = came_from[column]

    del rows_of[start]
    return {row: column for column, row in rows_of.items() if shared[row][column]}
