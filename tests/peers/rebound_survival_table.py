"""Writes tests/physics/rebound_survival.csv: how many orbits survive under REBOUND's IAS15.

Usage: python tests/peers/rebound_survival_table.py > tests/physics/rebound_survival.csv
"""

import math

from rebound_circumbinary import PERIOD, is_bound, simulation

PHASES = 200

# e, mu, a, binary periods
SYSTEMS = [
    # Near the boundary, in the paper's range.
    (0.0, 0.5, 2.1, 300),
    (0.2, 0.1, 2.2, 300),
    (0.5, 0.3, 2.9, 300),
    (0.7, 0.2, 3.2, 300),
    (0.3, 0.3, 4.0, 100),
    # Almost radial binaries.
    (0.99, 0.4, 3.3, 200),
    (0.9999, 0.2, 3.4, 200),
    # Light companions, which a planet can pass closely many times.
    (0.0, 0.001, 1.1, 300),
    (0.5, 0.001, 1.4, 300),
    (0.3, 0.01, 1.5, 200),
    (0.1, 0.03, 1.5, 200),
    # Planets that start between the stars.
    (0.0, 0.1, 0.4, 30),
    (0.2, 0.01, 0.2, 20),
    (0.6, 0.02, 0.3, 50),
    (0.3, 0.4, 0.8, 30),
]


def survives(e: float, mu: float, a: float, periods: int, angle: float) -> bool:
    sim = simulation(e, mu, a, [angle])
    planet = sim.particles[2]
    for test in range(1, 10 * periods + 1):
        sim.integrate(test * PERIOD / 10)
        if not is_bound(planet):
            return False
    return True


def main() -> None:
    print("e,mu,a,periods,phases,survivors")
    for system in SYSTEMS:
        survivors = sum(survives(*system, 2 * math.pi * (phase + 0.5) / PHASES) for phase in range(PHASES))
        print(*system, PHASES, survivors, sep=",", flush=True)


if __name__ == "__main__":
    main()
