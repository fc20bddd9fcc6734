"""The circumbinary problem in REBOUND, shared by the scripts beside this one."""

import math
import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import rebound

PERIOD = 2 * math.pi


class System(NamedTuple):
    e: float
    mu: float
    a: float
    e_planet: float = 0.0
    inclination: float = 0.0  # degrees


# The node, the argument of pericentre and the mean anomaly.
Phase = tuple[float, float, float]


def random_phases(count: int, seed: int = 0) -> list[Phase]:
    draw = random.Random(seed).uniform
    return [(draw(0, PERIOD), draw(0, PERIOD), draw(0, PERIOD)) for _ in range(count)]


def simulation(system: System, phases: Iterable[Phase]) -> rebound.Simulation:
    """A binary at pericentre, and one massless planet with barycentric elements for each phase."""
    sim = rebound.Simulation()
    sim.add(m=1 - system.mu)
    sim.add(m=system.mu, a=1, e=system.e)
    sim.move_to_com()
    barycentre = rebound.Particle(m=1)
    inclination = math.radians(system.inclination)
    for node, argument, anomaly in phases:
        angles = {"inc": inclination, "Omega": node, "omega": argument, "M": anomaly}
        sim.add(primary=barycentre, a=system.a, e=system.e_planet, **angles)
    sim.N_active = 2
    return sim


def planets(sim: rebound.Simulation) -> np.ndarray:
    """A row of x, y, z, vx, vy, vz for each planet."""
    states = np.empty((sim.N, 6))
    sim.serialize_particle_data(xyzvxvyvz=states)
    return states[2:]


def are_bound(states: np.ndarray) -> np.ndarray:
    squares = states * states
    return np.asarray(squares[:, 3:].sum(axis=1) * np.sqrt(squares[:, :3].sum(axis=1)) <= 2)


def count_survivors(sim: rebound.Simulation, periods: int) -> int:
    """Tests for escape ten times a period, as Lam & Kipping do."""
    for test in range(1, 10 * periods + 1):
        sim.integrate(test * PERIOD / 10)
        for lost in np.flatnonzero(~are_bound(planets(sim)))[::-1]:
            sim.remove(int(lost) + 2)
        if sim.N == 2:
            break
    return int(sim.N) - 2
