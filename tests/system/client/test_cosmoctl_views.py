"""cosmoctl's views of models and chains agree with the API's responses."""

import re
from math import log10

import pytest

from support.commandline import Cosmoctl, format_warnings

CHAIN = "--position x,y,z --size 100 --mesh 16"


@pytest.fixture(scope="module")
def api(daemon):
    user = daemon.create_user()
    user.run("simulate", catalogue="u", haloes=1000, box={"size": 100, "mesh": 16}, trees=False)
    columns = ["M200", "NumOfSubhalos", "BlackHoleMass"]
    user.run("train", catalogue="u", model="m", columns=columns, members=1, max_components=4)
    return user


@pytest.fixture
def ctl(api, tmp_path):
    return Cosmoctl(api, tmp_path)


def parse_table(output):
    """Parses the rows of an aligned table that have no empty cell into dictionaries."""
    names, *lines = (line.split() for line in output.splitlines())
    return [dict(zip(names, line, strict=True)) for line in lines if len(line) == len(names)]


def format_real(value):
    return f"{value:.6g}"


def test_query_view_labels_quantiles(ctl, api):
    query_body = {
        "targets": ["M200"],
        "given": {"NumOfSubhalos": 9},
        "quantiles": [0.16, 0.5, 0.84],
    }
    response = api.post("/v1/models/m/query", json=query_body).json()["targets"]["M200"]
    (row,) = parse_table(ctl("query", "m", "M200", "NumOfSubhalos=9"))
    assert [row["q0.16"], row["q0.5"], row["q0.84"]] == [*map(format_real, response["quantiles"])]
    assert row["log10_sd"] == format_real(response["log10_sd"])


def test_strict_bounds_exclude_counts_and_point_masses(ctl):
    def get_probability(condition):
        return ctl.run_json("probability", "m", condition)["probability"]

    assert (
        get_probability("NumOfSubhalos>5")
        == get_probability("NumOfSubhalos>=6")
        < get_probability("NumOfSubhalos>=5")
    )
    for mass in (0, 148000):  # no black hole, and the seed mass
        below, at, above = (get_probability(f"BlackHoleMass{sign}{mass}") for sign in "<=>")
        assert at > 0.01
        assert below + at + above == pytest.approx(1)
        assert get_probability(f"BlackHoleMass>={mass}") == pytest.approx(at + above)


def test_filter_accepts_exclusive_bounds(ctl, api):
    row_filter = {"NumOfSubhalos": {"above": 1, "below": 4}}
    job = api.run(
        "mock", model="m", catalogue="u", output="few", filter=row_filter, mode="outliers"
    )
    assert job["result"]["rows"] == len(ctl.run_json("rows", "u", "NumOfSubhalos=2,3")) > 0


@pytest.mark.parametrize(
    ("conditions", "evidence"),
    [
        (["M200=1e12"], {"M200": 1e12}),
        (["1e11<M200<=1e12"], {"M200": {"above": 1e11, "max": 1e12}}),
        (["M200>=1e11", "M200<=1e12"], {"M200": {"min": 1e11, "max": 1e12}}),
        (
            ["M200=..1e12", "NumOfSubhalos=1,2"],
            {"M200": {"max": 1e12}, "NumOfSubhalos": {"in": [1, 2]}},
        ),
    ],
)
def test_text_and_object_evidence_give_the_same_result(ctl, api, conditions, evidence):
    def query(given):
        body = {"targets": ["BlackHoleMass"], "given": given}
        return api.post("/v1/models/m/query", json=body).json()

    expected = query(evidence)
    assert ctl.run_json("query", "m", "BlackHoleMass", *conditions) == expected
    assert query(", ".join(conditions)) == expected


@pytest.mark.parametrize(
    "conditions",
    [["M200="], ["M200>=big"], ["M200!=3"], ["M200=1", "M200=2"], ["M200=1,2", "M200>=2"]],
)
def test_invalid_evidence_is_rejected_with_the_condition(ctl, conditions):
    assert f'"{conditions[-1]}"' in ctl.run_failing(2, "query", "m", *conditions)


def test_conditions_merge_with_request_and_set_options(ctl):
    request = '{"given": {"M200": {"min": 1e11}, "NumOfSubhalos": 1}}'
    arguments = ["query", "m", "BlackHoleMass"]
    merged = ctl.run_json(
        *arguments,
        "M200<1e12",
        "NumOfSubhalos=2",
        "--request",
        request,
        "--set",
        "given.NumOfSubhalos=3",
    )
    assert merged == ctl.run_json(*arguments, "1e11<=M200<1e12", "NumOfSubhalos=3")


@pytest.mark.parametrize("options", [[], ["--quiet"], ["--json"]])
def test_out_of_range_evidence_prints_the_server_warning(ctl, api, options):
    warnings = api.post("/v1/models/m/query", json={"given": {"M200": 1e19}}).json()["warnings"]
    assert [warning["code"] for warning in warnings] == ["evidence_outside_training_data"]
    output, errors = ctl.run("query", "m", "M200=1e19", *options)
    assert errors == format_warnings(warnings)
    assert (warnings[0]["message"].encode() in output) == ("--json" in options)
    assert ctl.run("sample", "m", "-n", 1, "M200=1e19", *options)[1] == errors


def test_sweep_density_and_covariance_print_tables(ctl):
    arguments = ["sweep", "m", "NumOfSubhalos", "M200", "--values", "3,30"]
    medians = [
        point["targets"]["M200"]["quantiles"][2] for point in ctl.run_json(*arguments)["points"]
    ]
    output = [(row["NumOfSubhalos"], row["q0.5"]) for row in parse_table(ctl(*arguments))]
    assert output == [("3", format_real(medians[0])), ("30", format_real(medians[1]))]

    arguments = ["density", "m", "M200", "--bins", 2, "--range", "M200=1e11..1e13"]
    row = parse_table(ctl(*arguments))[1]
    assert (row["low"], row["high"]) == ("1e+12", "1e+13")
    assert row["density/dex"] == format_real(
        ctl.run_json(*arguments)["targets"]["M200"]["density"][1]
    )

    arguments = ["covariance", "m", "M200", "NumOfSubhalos", "--log10"]
    row = parse_table(ctl(*arguments))[1]
    assert (row["target"], row["with"]) == ("M200", "NumOfSubhalos")
    assert row["correlation"] == format_real(ctl.run_json(*arguments)["correlation"][0][1])


def test_wait_uses_the_view_of_the_job_kind(ctl):
    arguments = ["evaluate", "m", "u", "M200", "--inputs", "NumOfSubhalos"]
    job = ctl(*arguments, "--detach").strip()
    r2 = ctl.run_json("wait", job)["result"]["targets"]["M200"]["log10"]["r2"]
    assert format_real(r2) in ctl("wait", job)
    assert ctl("wait", job) == ctl(*arguments)
    assert format_real(r2) in ctl("evaluations", "m")


def test_volume_option_prints_mass_function(ctl):
    arguments = ["evaluate", "m", "u", "M200", "--inputs", "NumOfSubhalos", "--bins", 4]
    assert "per dex" not in ctl(*arguments)
    rows = parse_table(ctl(*arguments, "--volume", 50).split("per dex\n")[1])
    for sample in ("true", "mock"):
        numbers = (float(r[sample]) * 50 * log10(float(r["high"]) / float(r["low"])) for r in rows)
        assert sum(numbers) == pytest.approx(1000, rel=1e-4)


def test_mock_prints_warning_for_flagged_rows(ctl, api):
    ctl("upload", "logs", stdin=b"logm\n11\n11.5\n18\n19\n")
    output, errors = ctl.run("mock", "far", "m", "logs", "--inputs", "M200=10^logm/0.1")
    assert re.search(rb"min +1e\+12\n +max +1e\+20", output)
    job = api.get("/v1/jobs?kind=mock&limit=1").json()["results"][0]
    job = api.get(f"/v1/jobs/{job['id']}").json()
    assert job["result"]["outside"] == 2
    assert [warning["code"] for warning in job["warnings"]] == ["rows_outside_training_data"]
    assert errors == format_warnings(job["warnings"])
    assert not ctl.run("mock", "near", "m", "logs", "logm<12", "--inputs", "M200=10^logm")[1]


def test_unit_error_hints_inputs_option(ctl):
    arguments = ["mock", "odd", "m", "u", "--prefix", "p", "--inputs", "M200=M200 in km/s"]
    assert "\n  --inputs INPUT" in ctl.run_failing(2, *arguments)


def test_model_round_trips_through_pipe(ctl):
    ctl("import-model", "copy", stdin=ctl.run("export-model", "m")[0])
    assert ctl("query", "copy", "M200=1e12") == ctl("query", "m", "M200=1e12")
    assert re.search(r"NumOfSubhalos +count", ctl("show", "model", "copy"))


def test_chain_progress_interrupt_pause_and_download(ctl, api):
    start = f"chain c u --model lognormal --samples 100000 {CHAIN}".split()
    output = ctl.run_on_terminal(*start, interrupt_at="rhat", status=130)
    assert re.search(r"iteration \d+ .*\n.*rhat [\d.]+ .*\npower/prior \d", output)
    assert api.get("/v1/chains/c").json()["phase"] == "EXECUTING"
    pause = re.search(r"to stop it: +cosmoctl (.*)", output)[1]
    assert re.search("phase +SUSPENDED", ctl(*pause.split()))
    assert ctl.run("field", "c", "final")[0] == api.get("/v1/chains/c/fields/final").content


def test_sample_option_selects_stored_sample(ctl, api):
    errors = ctl.run(*f"chain d u --samples 4 --keep 2 --quiet {CHAIN}".split())[1]
    warnings = api.get("/v1/chains/d").json()["warnings"]
    assert "not_converged" in [warning["code"] for warning in warnings]
    assert sorted(errors.splitlines()) == sorted(format_warnings(warnings).splitlines())
    ctl("slice", "d", "final", "--sample", 3, "-o", "s.png")
    image = api.get("/v1/chains/d/samples/3/final/slice?format=png").content
    assert (ctl.directory / "s.png").read_bytes() == image
