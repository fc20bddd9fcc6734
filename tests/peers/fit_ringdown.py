"""Fits the Chebyshev series in libphysics/gw/remnant.cpp.

Usage: fit_ringdown.py TABLE.csv, with the columns final_spin, Mf_ringdown and Mf_damp.
"""

import sys

import numpy as np
from numpy.polynomial import chebyshev

DEGREE = 12

spin, *frequencies = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T
argument = 2 * ((1 - spin) / 2) ** 0.25 - 1
for frequency in frequencies:
    series = chebyshev.chebfit(argument, frequency, DEGREE, w=1 / frequency)
    error = np.abs(chebyshev.chebval(argument, series) / frequency - 1)
    print("{" + ", ".join(f"{term:.10e}" for term in series) + "}")
    print(f"Largest relative error {error.max():.1e}, or {error[spin > -0.6].max():.1e} above spin -0.6")
