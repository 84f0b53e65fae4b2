"""Helpers for the tests of BIRTH chains."""

import io

import numpy as np
import pandas as pd

COSMOLOGY = {"omega_m": 0.307, "omega_b": 0.04825, "h": 0.6777, "n_s": 0.9611, "sigma8": 0.8288}


def run_birth(api, name="c", **request):
    """Runs a BIRTH chain to completion and returns its status."""
    api.post("/v1/chains", json={"name": name, "model": "birth", **request}, expect=202)
    return api.wait(f"/v1/chains/{name}")


def fetch_field(api, path, **params):
    """Returns the array at /v1/chains/`path`."""
    return np.load(io.BytesIO(api.get(f"/v1/chains/{path}", params=params).content))


def fetch_table(api, path, body=None, **params):
    """Returns the table at /v1/`path`: by GET, or by POST if `body` is a DataFrame."""
    options = {"params": {"format": "csv", **params}}
    if body is None:
        response = api.get(f"/v1/{path}", **options)
    else:
        response = api.post(f"/v1/{path}", data=body.to_csv(index=False), **options)
    return pd.read_csv(io.StringIO(response.text))


def wrap_offsets(offsets, box_size):
    """Returns the minimum-image values of `offsets` in a periodic box."""
    return (offsets + box_size / 2) % box_size - box_size / 2
