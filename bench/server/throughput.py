"""The rate of small queries beside that of /healthz, measured with wrk.

usage: PYTHONPATH=tests python bench/server/throughput.py [SECONDS]
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from latency import COLUMNS, QUERY

from support.harness import Client, Daemon

TARGET_RATIO = 0.8
ROUND_COUNT = 3
SMALL_QUERY = {key: value for key, value in QUERY.items() if key != "quantiles"}
DISTINCT_COUNT = 16384  # far more than the daemon caches
SCRIPT = """
wrk.method = "POST"
wrk.headers["Authorization"] = "Bearer " .. os.getenv("COSMOD_TOKEN")
local requests, index = {}, 0
function init()
  for i = 1, %d do
    wrk.body = string.gsub([[%s]], "1000000000000.0", tostring(1e12 + i * 1e8))
    requests[i] = wrk.format()
  end
  if #requests == 1 then request = nil end  -- wrk then calls no Lua, as for /healthz
end
function request()
  index = index %% #requests + 1
  return requests[index]
end
"""


def measure_rate(user: Client, path: str, seconds: int, script: Path | None = None) -> float:
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", *(["-s", str(script)] if script else [])]
    report = subprocess.check_output(
        [*command, user.daemon.url + path], env=user.get_environment(), text=True
    )
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec: *([\d.]+)", report)[0])


def main() -> None:
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        user = daemon.create_user()
        user.run("simulate", catalogue="u")
        user.run("train", catalogue="u", model="m", columns=COLUMNS)
        cases: dict[str, tuple[str, Path | None]] = {"`/healthz`": ("/healthz", None)}
        for label, query, count in [
            ("Moments, repeated", SMALL_QUERY, 1),
            ("Moments, new evidence each time", SMALL_QUERY, DISTINCT_COUNT),
            ("Moments and three quantiles, new evidence", QUERY, DISTINCT_COUNT),
        ]:
            script = Path(directory) / f"{len(cases)}.lua"
            script.write_text(SCRIPT % (count, json.dumps(query)))
            cases[label] = ("/v1/models/m/query", script)
        rounds = [
            [measure_rate(user, path, seconds, script) for path, script in cases.values()]
            for _ in range(ROUND_COUNT)
        ]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| Request | Requests per second | Share of `/healthz` |\n|---|---|---|")
    for label, rate in zip(cases, rates, strict=True):
        print(f"| {label} | {rate:,.0f} | {rate / rates[0]:.0%} |")
    print(f"\nThe target is {TARGET_RATIO:.0%}, for moments with new evidence.")
    raise SystemExit(rates[2] < TARGET_RATIO * rates[0])


if __name__ == "__main__":
    main()
