"""Refits the polynomial of Georgakarakos et al. 2024 to a table's labels, and counts its errors on that table.

Usage: python tests/peers/refit_georgakarakos.py LABELLED.csv

Scoring a fit on its own labels favours it. The terms are in the order of stability_criteria.cpp.
"""

import sys

import numpy as np


def terms(table: np.ndarray) -> np.ndarray:
    m, i, e, p = np.log10(table["mu"]), np.radians(table["inclination"]), table["e"], table["e_planet"]
    squares = [m * m, i * i, e * e, p * p, m * e, m * p, i * e, i * p]
    cubes = [m * e * e, m * p * p, i * i * e, m**3, i**3, e**3, p**3]
    return np.column_stack([np.ones(len(table)), m, i, e, p, *squares, *cubes])


def main() -> None:
    table = np.genfromtxt(sys.argv[1], delimiter=",", names=True)
    inputs = np.column_stack([terms(table), np.log10(table["a"])])
    weights = np.zeros(inputs.shape[1])
    for _ in range(25):  # Logistic regression, by Newton's method.
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chance * (1 - chance)) @ inputs
        weights += np.linalg.solve(curvature, inputs.T @ (table["stable"] - chance))
    print("Coefficients of log10 a:", ", ".join(f"{value:.4f}" for value in -weights[:-1] / weights[-1]))
    print(f"Errors: {np.mean((inputs @ weights > 0) != table['stable']):.4f} of {len(table)} systems")


if __name__ == "__main__":
    main()
