"""Runs SPFlow for the benchmarks. It needs a Python environment with SPFlow.

spflow_peer.py time TABLE.npy          prints the seconds per row of each task as JSON
spflow_peer.py read MODEL.txt ROWS.npy prints the log-likelihood of each row as JSON
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from spn.algorithms.Inference import log_likelihood
from spn.algorithms.LearningWrappers import learn_parametric
from spn.algorithms.MPE import mpe
from spn.io.CPP import eval_to_cpp, get_header
from spn.io.Text import str_to_spn
from spn.structure.Base import Context, get_number_of_nodes
from spn.structure.leaves.parametric.Parametric import Gaussian

# Faster than SPFlow's own spn_many, which allocates for each row and returns every node's value.
SCORE_FUNCTION_SOURCE = """
extern "C" void score_rows(double *in, double *out, size_t row_count) {
    vector<double> row, nodes;
    for (size_t i = 0; i < row_count; i++, in += SPN_NUM_INPUTS) {
        row.assign(in, in + SPN_NUM_INPUTS);
        out[i] = spn(row, nodes);
    }
}
"""


def time_generated_code(network: Any, rows: Any) -> float:
    with tempfile.TemporaryDirectory() as directory:
        source, library = Path(directory, "spn.cc"), Path(directory, "spn.so")
        source.write_text(
            get_header(rows.shape[1], get_number_of_nodes(network))
            + eval_to_cpp(network)
            + SCORE_FUNCTION_SOURCE
        )
        subprocess.run(
            ["g++", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library], check=True
        )
        function = ctypes.CDLL(str(library)).score_rows

    def score_rows(chunk: Any) -> Any:
        scores = np.zeros(len(chunk))
        function(chunk.ctypes, scores.ctypes, ctypes.c_size_t(len(chunk)))
        return scores

    chunks = np.array_split(rows, len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(len(chunks)) as pool:
        seconds = min(timeit.repeat(lambda: list(pool.map(score_rows, chunks)), number=1, repeat=5))
    assert np.allclose(score_rows(rows[:100]), log_likelihood(network, rows[:100])[:, 0], atol=1e-3)
    return seconds


def time_tasks(rows: Any) -> dict[str, float]:
    context = Context(parametric_types=[Gaussian] * rows.shape[1]).add_domains(rows)
    start = time.perf_counter()
    network = learn_parametric(rows, context)
    training_seconds = time.perf_counter() - start
    # The query is the MPE, as in Parag and Belle (2022), since SPFlow's Expectation can underflow.
    evidence = np.full((1, rows.shape[1]), np.nan)
    evidence[0, 0] = np.median(rows[:, 0])
    return {
        "train": training_seconds / len(rows),
        "score": time_generated_code(network, rows) / len(rows),
        "query": min(timeit.repeat(lambda: mpe(network, evidence), number=1, repeat=9)),
    }


if __name__ == "__main__":
    table = np.ascontiguousarray(np.load(sys.argv[-1]))
    if sys.argv[1] == "time":
        print(json.dumps(time_tasks(table)))
    else:
        print(log_likelihood(str_to_spn(Path(sys.argv[2]).read_text()), table)[:, 0].tolist())
