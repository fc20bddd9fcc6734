"""The circumbinary problem in heyoka's batch mode, with the binary's eccentric anomaly as the clock."""

import heyoka
import numpy as np
from rebound_circumbinary import PERIOD, Phase, System, planets, simulation

PERIODS_AT_ONCE = 20


class Batch:
    """One planet in each lane, all around the same binary. It is compiled once for all systems."""

    def __init__(self, lanes: int, real: type, tolerance: float) -> None:
        self.real = real
        place = heyoka.make_vars("x", "y", "z")
        velocity = heyoka.make_vars("vx", "vy", "vz")
        e, minor_axis, mu = heyoka.par[0], heyoka.par[1], heyoka.par[2]
        one, exponent = heyoka.expression(real(1)), heyoka.expression(real(-1.5))
        pace = one - e * heyoka.cos(heyoka.time)
        apart = (heyoka.cos(heyoka.time) - e, minor_axis * heyoka.sin(heyoka.time))
        pulls = []
        for mass, lever in ((one - mu, -mu), (mu, one - mu)):
            offset = (place[0] - lever * apart[0], place[1] - lever * apart[1], place[2])
            strength = mass * pace * heyoka.sum([part * part for part in offset]) ** exponent
            pulls.append([strength * part for part in offset])
        equations = [(x, pace * v) for x, v in zip(place, velocity, strict=True)]
        equations += [(v, -(first + second)) for v, first, second in zip(velocity, *pulls, strict=True)]
        self.integrator = heyoka.taylor_adaptive_batch(
            equations, np.ones((6, lanes), real), tol=real(tolerance), fp_type=real, fast_math=True
        )

    def start(self, system: System, phases: list[Phase]) -> None:
        self.integrator.state[:] = planets(simulation(system, phases)).T
        self.integrator.pars[:] = [[system.e], [np.sqrt(1 - system.e**2)], [system.mu]]
        # The anomalies at ten equally spaced times a period, by bisection of Kepler's equation.
        times = np.arange(10 * PERIODS_AT_ONCE + 1) * PERIOD / 10
        anomalies = times.copy()
        for halving in range(1, 50):
            anomalies += np.sign(times - anomalies + system.e * np.sin(anomalies)) / 2**halving
        self.grid: np.ndarray = np.repeat(anomalies[:, None], len(phases), axis=1).astype(self.real)

    def advance(self) -> np.ndarray:
        """The states by test, coordinate and lane. The clock starts again, or float32 could not resolve it."""
        self.integrator.set_time(self.grid[0])
        return np.asarray(self.integrator.propagate_grid(self.grid)[1])
