"""The simulated machines of measured_rigs.py, in SI units. Angles are zero when hanging."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Dynamics = Callable[[float, Array, Array], Array]  # From t, q and v [runs, n] to the accelerations.
Forces = Callable[[Array], Array]
G = 9.81


def simulate(dynamics: Dynamics, starts: Array, every: float, count: int) -> Array:
    """[runs, count + 1, 2 n], by Runge-Kutta steps of at most 2.5 ms."""
    n, substeps = starts.shape[1] // 2, int(np.ceil(every / 2.5e-3))
    h, y, states = every / substeps, starts, [starts]

    def slope(t: float, y: Array) -> Array:
        return np.concatenate([y[:, n:], dynamics(t, y[:, :n], y[:, n:])], axis=1)

    for step in range(count * substeps):
        k1 = slope(step * h, y)
        k2 = slope((step + 0.5) * h, y + h / 2 * k1)
        k3 = slope((step + 0.5) * h, y + h / 2 * k2)
        y = y + h / 6 * (k1 + 2 * (k2 + k3) + slope((step + 1) * h, y + h * k3))
        if (step + 1) % substeps == 0:
            states.append(y)
    return np.stack(states, axis=1)


def solve(mass: Array, forces: Array) -> Array:
    return np.linalg.solve(mass, forces[..., None])[..., 0]


def solve_pair(m11: Any, m12: Any, m22: Any, f1: Array, f2: Array) -> Array:
    determinant = m11 * m22 - m12**2
    return np.column_stack([(m22 * f1 - m12 * f2) / determinant, (m11 * f2 - m12 * f1) / determinant])


def chain(
    masses: Sequence[Any], lengths: Sequence[Any], viscous: Sequence[Any], dry: Sequence[float] = (0,), spread: Any = 0
) -> Dynamics:
    """Point masses on rods, with friction in the joints. `spread` is a further inertia of the first link.

    Each number may instead be one for each run.
    """
    n = len(masses)
    length, carried = np.array(lengths).T, np.cumsum(np.array(masses)[::-1], axis=0)[::-1].T
    inertia = carried[..., np.maximum.outer(range(n), range(n))] * length[..., None] * length[..., None, :]
    inertia[..., 0, 0] += spread
    joints, damping = np.eye(n) - np.eye(n, k=1), np.array(viscous).T

    def dynamics(_: float, q: Array, v: Array) -> Array:
        between, speeds = q[:, :, None] - q[:, None, :], v @ joints
        forces = -np.sum(inertia * np.sin(between) * v[:, None] ** 2, axis=2) - G * carried * length * np.sin(q)
        return solve(inertia * np.cos(between), forces - (damping * speeds + dry * np.tanh(speeds / 0.05)) @ joints.T)

    return dynamics


def cart_pole(forces: Forces | None = None) -> Dynamics:
    """The pole's angle, then the cart's position."""
    cart, bob, length = 1.0, 0.25, 0.5

    def dynamics(t: float, q: Array, v: Array) -> Array:
        sine, push = np.sin(q[:, 0]), forces(np.array(t))[1] if forces else 0
        torque = -bob * G * length * sine - 2e-3 * v[:, 0]
        force = bob * length * sine * v[:, 0] ** 2 - 0.3 * v[:, 1] + push
        return solve_pair(bob * length**2, bob * length * np.cos(q[:, 0]), cart + bob, torque, force)

    return dynamics


def spring_pendulum(_: float, q: Array, v: Array) -> Array:
    """The angle, then the spring's length."""
    angle, length, turning, stretching = *q.T, *v.T
    sideways = (-G * np.sin(angle) - 2 * stretching * turning) / length
    outwards = length * turning**2 + G * np.cos(angle) - 45 * (length - 0.5)
    return np.column_stack([sideways - 0.04 * turning, outwards - 0.04 * stretching])


def furuta(_: float, q: Array, v: Array) -> Array:
    """A level arm's angle, then that of the pendulum at its end."""
    base, own, coupling, moment = 0.012, 0.004, 0.003, 0.2
    sine, cosine = np.sin(q[:, 1]), np.cos(q[:, 1])
    first = coupling * sine * v[:, 1] ** 2 - 2 * own * sine * cosine * v[:, 0] * v[:, 1] - 1e-3 * v[:, 0]
    second = own * sine * cosine * v[:, 0] ** 2 - moment * sine - 1e-4 * v[:, 1]
    return solve_pair(base + own * sine**2, coupling * cosine, own, first, second)


def magnetic_pendulum(_: float, q: Array, v: Array) -> Array:
    """It passes over a magnet, whose narrow well no short series holds."""
    pull = 30 * (q - 0.3) / (1 + ((q - 0.3) / 0.25) ** 2) ** 2
    return np.asarray(-20 * np.sin(q) - pull - 0.08 * v)


def arm(forces: Forces) -> Dynamics:
    """A robot's yaw, shoulder and elbow, with a point mass at the elbow and the hand."""
    masses, lengths, rotors = np.array([1.5, 0.8]), np.array([0.4, 0.35]), np.diag([0.15, 0.03, 0.02])
    links = np.array([[0, 1, 0], [0, 1, 1]])

    def energies(q: Array) -> tuple[Array, Array]:
        angles = q @ links.T
        across, down = lengths * np.sin(angles), lengths * np.cos(angles)
        mass = rotors + sum(
            np.einsum("k,...ki,...kj->...ij", masses, *[np.cumsum(part[..., None] * links, axis=-2)] * 2)
            for part in (across, down)
        )
        mass[..., 0, 0] += np.cumsum(across, axis=-1) ** 2 @ masses
        return mass, -G * np.cumsum(down, axis=-1) @ masses

    def dynamics(t: float, q: Array, v: Array) -> Array:
        mass, potential = energies(q[:, None] + 1e-30j * np.eye(3))  # Complex steps give exact slopes.
        slopes = mass.imag * 1e30
        inertial = np.einsum("rkij,ri,rj->rk", slopes, v, v) / 2 - np.einsum("rkij,rk,rj->ri", slopes, v, v)
        return solve(mass[:, 0].real, inertial - potential.imag * 1e30 - 0.15 * v + forces(np.array(t)))

    return dynamics
