"""A client-side wrapper of a stored model, for tests and benchmarks."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
import pandas as pd

from support.harness import Client


def read_csv(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text), skip_blank_lines=False)


def compute_r2(truth: Any, predicted: Any) -> float:
    return float(1 - np.mean((truth - predicted) ** 2) / np.var(truth))


class Model:
    def __init__(self, api: Client, name: str = "m") -> None:
        self.api, self.name, self.path = api, name, f"/v1/models/{name}"
        self.result: Any = None

    @classmethod
    def train_on_table(
        cls, api: Client, table: pd.DataFrame, name: str = "m", **options: Any
    ) -> Model:
        api.upload(name, table.to_csv(index=False), replace="true")
        model = cls(api, name)
        model.result = api.run("train", catalogue=name, model=name, replace=True, **options)[
            "result"
        ]
        return model

    @classmethod
    def upload_file(
        cls, api: Client, content: str | bytes, file_format: str = "spflow", name: str = "m"
    ) -> Model:
        model = cls(api, name)
        api.put(
            model.path, params={"format": file_format, "replace": "true"}, data=content, expect=201
        )
        return model

    def export_file(self, file_format: str = "cosmod") -> bytes:
        return self.api.get(f"{self.path}/export", params={"format": file_format}).content

    def get_columns(self) -> dict[str, Any]:
        return {column["name"]: column for column in self.api.get(self.path).json()["columns"]}

    def post_query(self, route: str, expect: int = 200, **body: Any) -> Any:
        return self.api.post(f"{self.path}/{route}", json=body, expect=expect).json()

    def query_target(self, target: str, quantiles: Any = (), **given: Any) -> Any:
        response = self.post_query(
            "query", targets=[target], quantiles=list(quantiles), given=given
        )
        return response["targets"][target]

    def draw_samples(self, row_count: int, **body: Any) -> pd.DataFrame:
        return read_csv(
            self.api.post(f"{self.path}/sample?format=csv", json={"n": row_count, **body}).text
        )

    def post_table(self, route: str, table: pd.DataFrame, **params: Any) -> pd.DataFrame:
        path, body = f"{self.path}/{route}?format=csv", table.to_csv(index=False)
        return read_csv(self.api.post(path, params=params, data=body).text)

    def score_rows(self, table: pd.DataFrame, **params: Any) -> Any:
        return self.post_table("score", table, **params)["log_density"].to_numpy()

    def run_mock(self, table: pd.DataFrame, **options: Any) -> tuple[Any, pd.DataFrame]:
        self.api.upload("haloes", table.to_csv(index=False), replace="true")
        request = {"catalogue": "haloes", "output": "mock", "replace": True, **options}
        result = self.api.run("mock", model=self.name, **request)["result"]
        return result, read_csv(self.api.get("/v1/catalogues/mock/rows?format=csv").text)
