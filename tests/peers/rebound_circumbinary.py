"""The circumbinary problem of Lam & Kipping 2018 in REBOUND, shared by the scripts beside this one."""

import math
from collections.abc import Iterable

import rebound

PERIOD = 2 * math.pi


def simulation(e: float, mu: float, a: float, angles: Iterable[float]) -> rebound.Simulation:
    """A binary at pericentre, and one massless planet on a circular barycentric orbit for each angle."""
    sim = rebound.Simulation()
    sim.add(m=1 - mu)
    sim.add(m=mu, a=1, e=e)
    sim.move_to_com()
    speed = a**-0.5
    for angle in angles:
        cosine, sine = math.cos(angle), math.sin(angle)
        sim.add(x=a * cosine, y=a * sine, vx=-speed * sine, vy=speed * cosine)
    sim.N_active = 2
    return sim


def is_bound(planet: rebound.Particle) -> bool:
    return bool((planet.vx**2 + planet.vy**2) * math.hypot(planet.x, planet.y) <= 2)
