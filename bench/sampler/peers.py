"""One interface to NumPyro's and BlackJAX's samplers, with step size adaptation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import blackjax
import jax
import numpy as np
from blackjax.mcmc import integrators
from numpyro.infer.hmc import hmc
from posterior import Posterior

GRADIENTS_PER_STEP = {"velocity_verlet": 1, "mclachlan": 2, "yoshida": 3, "omelyan": 5}

# Takes (key, state, step_size, step_count). Returns the new state, its position, the gradient
# count, and a feedback value that is positive if step_size is too small and negative if too large.
Transition = Callable[[Any, Any, float, int], tuple[Any, Any, Any, Any]]


@dataclass(frozen=True)
class Settings:
    """Parsed from text such as hmc:fourier:omelyan:1.7:0.85.

    NUTS ignores `integrator` and `integration_time`.
    """

    method: str
    mass: str
    integrator: str
    integration_time: float  # of a trajectory, in units where a whitened mode has period 2π
    target: float  # the acceptance rate or, for MCLMC, the energy variance per dimension

    @staticmethod
    def parse_specification(text: str) -> Settings:
        method, mass, integrator, integration_time, target = text.split(":")
        return Settings(method, mass, integrator, float(integration_time), float(target))

    def format_label(self) -> str:
        if self.method == "nuts":
            return "NumPyro NUTS"
        return f"BlackJAX {self.method.upper()}, {self.integrator}, time {self.integration_time}"


def build_nuts(posterior: Posterior, settings: Settings) -> tuple[Any, Transition]:
    init_state, kernel = hmc(lambda position: -posterior.compute_log_density(position), algo="NUTS")

    def run_transition(
        key: Any, state: Any, step_size: float, step_count: int
    ) -> tuple[Any, Any, Any, Any]:
        adapted = state.adapt_state._replace(step_size=step_size)
        state = kernel(state._replace(adapt_state=adapted, rng_key=key))
        return state, state.z, state.num_steps, state.accept_prob - settings.target

    position = posterior.get_initial_position()
    return init_state(position, 0, adapt_step_size=False, adapt_mass_matrix=False), run_transition


def build_metropolis(posterior: Posterior, settings: Settings) -> tuple[Any, Transition]:
    """Builds HMC or, for "mams", its microcanonical form, whose speed is 1, not √dimension."""
    position, density = posterior.get_initial_position(), posterior.compute_log_density

    def run_transition(
        key: Any, state: Any, step_size: float, step_count: int
    ) -> tuple[Any, Any, Any, Any]:
        if settings.method == "hmc":
            kernel = blackjax.hmc.build_kernel(getattr(integrators, settings.integrator))
            state, info = kernel(
                key, state, density, step_size, jax.numpy.ones_like(position), step_count
            )
        else:
            scheme = getattr(integrators, f"isokinetic_{settings.integrator}")
            kernel = blackjax.adjusted_mclmc.build_kernel(scheme)
            state, info = kernel(key, state, density, step_size * position.size**0.5, (step_count,))
        gradient_count = step_count * GRADIENTS_PER_STEP[settings.integrator]
        return state, state.position, gradient_count, info.acceptance_rate - settings.target

    return blackjax.hmc.init(position, density), run_transition


def build_mclmc(posterior: Posterior, settings: Settings) -> tuple[Any, Transition]:
    """Builds unadjusted MCLMC. `integration_time` also sets its decoherence length.

    Adapted to an energy variance of 5e-4 or 1e-6 per dimension, it underestimates the power in the
    last bin by 3 to 4%, and its lowest modes do not mix; choose a stable step size instead.
    """
    position, density = posterior.get_initial_position(), posterior.compute_log_density
    kernel = blackjax.mclmc.build_kernel(getattr(integrators, f"isokinetic_{settings.integrator}"))
    speed = position.size**0.5

    def run_transition(
        key: Any, state: Any, step_size: float, step_count: int
    ) -> tuple[Any, Any, Any, Any]:
        def run_step(index: int, carry: tuple[Any, Any]) -> tuple[Any, Any]:
            length = settings.integration_time * speed
            step_key = jax.random.fold_in(key, index)
            new_state, info = kernel(step_key, carry[0], density, 1.0, length, step_size * speed)
            return new_state, carry[1] + info.energy_change**2 / step_count

        state, variance = jax.lax.fori_loop(0, step_count, run_step, (state, 0.0))
        step_feedback = jax.numpy.log(settings.target * position.size / variance) / 10
        gradient_count = step_count * GRADIENTS_PER_STEP[settings.integrator]
        return state, state.position, gradient_count, jax.numpy.clip(step_feedback, -0.5, 0.5)

    return blackjax.mclmc.init(position, density, jax.random.key(0)), run_transition


BUILDERS = {
    "nuts": build_nuts,
    "hmc": build_metropolis,
    "mams": build_metropolis,
    "mclmc": build_mclmc,
}


@dataclass
class Chain:
    """The complete, picklable state of a peer's chain."""

    step_size: float
    warmup_iterations: int
    iteration: int = 0
    state: Any = None
    gradient_counts: list[int] = field(default_factory=list)
    monitored: list[dict[str, Any]] = field(default_factory=list)


class Sampler:
    def __init__(self, posterior: Posterior, settings: Settings) -> None:
        self.settings = settings
        self.initial_state, run_transition = BUILDERS[settings.method](posterior, settings)
        self.run_transition = jax.jit(run_transition)
        self.compute_field = jax.jit(posterior.compute_field)
        self.compute_monitors = jax.jit(posterior.compute_monitors)

    def advance_chain(self, chain: Chain) -> tuple[Any, int, float]:
        """Runs one transition, with the same jitter of step size and integration time as cosmod."""
        random = np.random.default_rng(chain.iteration)
        integration_time = self.settings.integration_time * random.uniform(0.7, 1.3)
        step_count = max(1, int(integration_time / chain.step_size + random.random()))
        state = self.initial_state if chain.state is None else chain.state
        key = jax.random.PRNGKey(chain.iteration)
        step_size = chain.step_size * random.uniform(0.9, 1.1)
        chain.state, position, gradient_count, step_feedback = self.run_transition(
            key, state, np.float32(step_size), step_count
        )
        chain.iteration += 1
        return position, int(gradient_count), float(np.nan_to_num(step_feedback, nan=-0.5))

    def run_iteration(self, chain: Chain) -> Any:
        """Returns the drawn field, or None during warm-up."""
        position, gradient_count, step_feedback = self.advance_chain(chain)
        if chain.iteration <= chain.warmup_iterations:
            chain.step_size *= float(np.exp(2 * step_feedback / (3 + chain.iteration / 2)))
            return None
        draw = self.compute_field(position)
        chain.gradient_counts.append(gradient_count)
        chain.monitored.append(jax.device_get(self.compute_monitors(draw)))
        return draw
