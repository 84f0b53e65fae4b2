"""Small test inputs, and a mixed workload that records what the daemon has acknowledged."""

from __future__ import annotations

import random
import threading
import time
from typing import Any

import requests

from support.harness import Client, Daemon, wait_until


def make_galaxies_csv(row_count: int, seed: int = 0) -> str:
    """Returns a CSV of points in a box of side 100, with a mass and a correlated stellar mass."""
    generator = random.Random(seed)
    lines = ["x,y,z,mass,stars"]
    for _ in range(row_count):
        log_mass = generator.gauss(12, 0.5)
        cells = [generator.uniform(0, 100) for _ in range(3)]
        cells += [10**log_mass, 10 ** generator.gauss(log_mass - 2, 0.2)]
        lines.append(",".join(f"{cell:.6g}" for cell in cells))
    return "\n".join(lines) + "\n"


GALAXIES = make_galaxies_csv(300)


def make_chain_request(name: str, catalogue: str, **overrides: Any) -> dict[str, Any]:
    request = {"name": name, "catalogue": catalogue, "model": "lognormal", "samples": 20, "seed": 1}
    tracers = {"position": ["x", "y", "z"], "bias": 1}
    return {**request, "box": {"size": 100, "mesh": 8}, "tracers": tracers, **overrides}


def make_sequence_csv(first: int, count: int) -> str:
    return "n\n" + "".join(f"{n}\n" for n in range(first, first + count))


class RandomWriter:
    """One user who makes random changes until the connection to the daemon fails.

    A catalogue contains consecutive integers, so (first, count) identifies its state.
    `allowed_states` lists the valid states of each name: the acknowledged one, and that of an
    unanswered request.
    """

    def __init__(self, client: Client, seed: int) -> None:
        self.client, self.random = client, random.Random(seed)
        self.allowed_states: dict[str, list[tuple[int, int] | None]] = {
            name: [None] for name in "abc"
        }
        self.unanswered_append: tuple[str, dict[str, Any]] | None = None
        self.jobs: list[int] = []
        self.query_results: dict[str, Any] = {}
        self.acknowledged_count = 0
        self.error: BaseException | None = None
        client.upload("galaxies", GALAXIES)

    def change_catalogue(self) -> None:
        name = self.random.choice("abc")
        path, state = f"/v1/catalogues/{name}", self.allowed_states[name][0]
        count, choice = int(10 ** self.random.triangular(1, 4.7, 1)), self.random.random()
        if state and choice < 0.2:
            self.allowed_states[name].append(None)
            self.client.delete(path)
        elif state and choice < 0.6:
            self.allowed_states[name].append((state[0], state[1] + count))
            headers = {"Idempotency-Key": str(state)}
            options = {"data": make_sequence_csv(sum(state), count), "headers": headers}
            self.unanswered_append = (name, options)
            self.client.post(path + "/rows", **options)
            self.unanswered_append = None
        else:
            first = self.random.randrange(2**40)
            self.allowed_states[name].append((first, count))
            self.client.put(path + "?replace=true", data=make_sequence_csv(first, count))
        del self.allowed_states[name][0]

    def query_model(self, model: str) -> Any:
        return self.client.post(f"/v1/models/{model}/query", json={"targets": ["stars"]}).json()

    def train_model(self) -> None:
        model = f"m{self.random.randrange(2**40)}"
        request = {"kind": "train", "catalogue": "galaxies", "model": model, "members": 1}
        self.jobs.append(self.client.post("/v1/jobs", json=request).json()["id"])
        self.client.wait(f"/v1/jobs/{self.jobs[-1]}")
        self.query_results[model] = self.query_model(model)

    def run_until_disconnected(self) -> None:
        try:
            while True:
                self.train_model() if self.random.random() < 0.1 else self.change_catalogue()
                self.acknowledged_count += 1
        except requests.RequestException:
            pass
        except BaseException as error:
            self.error = error

    def verify_state(self) -> None:
        assert self.error is None, self.error
        if self.unanswered_append:  # its retry adds the rows exactly once
            name, options = self.unanswered_append
            self.client.post(f"/v1/catalogues/{name}/rows", **options)
            self.unanswered_append = None
            del self.allowed_states[name][0]
        for name, states in self.allowed_states.items():
            response = self.client.get(f"/v1/catalogues/{name}/rows?format=csv", expect=None)
            actual = response.text.replace("\r", "") if response.status_code != 404 else None
            matching = [
                state for state in states if actual == (state and make_sequence_csv(*state))
            ]
            assert matching, f"{name} is none of {states}"
            states[:] = matching[:1]
        while self.jobs:
            self.client.wait(f"/v1/jobs/{self.jobs.pop()}")
        for model, query_result in list(self.query_results.items())[-2:]:
            assert self.query_model(model) == query_result
        stored = self.client.get("/v1/models?limit=10000").json()["results"]
        assert set(self.query_results) <= {model["name"] for model in stored}


def wait_for_checkpoint(owner: Client) -> None:
    """Waits for the chain's next checkpoint. A chain with no checkpoint in five crashes would
    fail.
    """

    def get_stored_bytes() -> Any:
        [chain] = owner.get("/v1/chains").json()["results"]
        assert chain["phase"] in ("QUEUED", "EXECUTING")
        return chain["bytes"]

    previous_bytes = get_stored_bytes()
    wait_until(lambda: get_stored_bytes() != previous_bytes, interval=0.005)


def kill_during_writes(
    daemon: Daemon, writers: list[RandomWriter], generator: random.Random
) -> None:
    """Kills the daemon at a random time after it has acknowledged a few more changes."""
    target_count = sum(writer.acknowledged_count for writer in writers) + generator.randint(1, 6)
    threads = [threading.Thread(target=writer.run_until_disconnected) for writer in writers]
    for thread in threads:
        thread.start()
    wait_until(
        lambda: (
            sum(writer.acknowledged_count for writer in writers) >= target_count
            or not all(thread.is_alive() for thread in threads)
        ),
        interval=0.002,
    )
    time.sleep(generator.uniform(0, 0.005))
    daemon.kill()
    for thread in threads:
        thread.join()


def kill_repeatedly(daemon: Daemon, kill_count: int, seed: int, has_chain: bool = True) -> int:
    """Kills the daemon at random times, optionally while a chain runs, and verifies its data after
    each restart.

    The daemon needs --checkpoint-seconds 0. Returns the number of acknowledged changes.
    """
    generator = random.Random(seed)
    writers = [RandomWriter(daemon.create_user(), generator.randrange(2**32)) for _ in range(2)]
    owner = writers[0].client
    long_run = {"samples": 100000, "replicas": 1, "box": {"size": 100, "mesh": 32}}
    if has_chain:
        owner.post("/v1/chains", json=make_chain_request("endless", "galaxies", **long_run))
    for _ in range(kill_count):
        kill_during_writes(daemon, writers, generator)
        daemon.start()
        for writer in writers:
            writer.verify_state()
        assert daemon.admin.get("/v1/admin/integrity").json() == {"ok": True, "detail": None}
        if has_chain:
            wait_for_checkpoint(owner)
    return sum(writer.acknowledged_count for writer in writers)
