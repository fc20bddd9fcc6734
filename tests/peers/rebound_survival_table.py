"""Writes tests/physics/rebound_survival.csv: how many orbits survive under REBOUND's IAS15.

Usage: python tests/peers/rebound_survival_table.py > tests/physics/rebound_survival.csv
"""

from rebound_circumbinary import PERIOD, System, count_survivors, random_phases, simulation

PHASES = 200

# e, mu, a, binary periods
CIRCULAR = [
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

# e, mu, a, e_planet, inclination, binary periods
GENERAL = [
    (0.3, 0.3, 4.5, 0.5, 0.0, 200),
    (0.5, 0.4, 2.2, 0.2, 180.0, 200),
    (0.8, 0.5, 2.6, 0.1, 90.0, 200),
    (0.2, 0.2, 12.0, 0.85, 40.0, 300),
    (0.4, 0.02, 3.0, 0.6, 150.0, 200),
    (0.1, 0.005, 8.0, 0.9, 20.0, 300),
]


def main() -> None:
    evenly = [(0.0, 0.0, PERIOD * (phase + 0.5) / PHASES) for phase in range(PHASES)]
    cases = [(System(e, mu, a), periods, evenly) for e, mu, a, periods in CIRCULAR]
    cases += [(System(*row[:5]), row[5], random_phases(PHASES)) for row in GENERAL]
    print(*System._fields, "periods", "phases", "survivors", sep=",")
    for system, periods, phases in cases:
        survivors = sum(count_survivors(simulation(system, [phase]), periods) for phase in phases)
        print(*system, periods, PHASES, survivors, sep=",", flush=True)


if __name__ == "__main__":
    main()
