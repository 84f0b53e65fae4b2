"""The dashboard, driven through its user interface in headless Chromium."""

import io
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import Error, expect

from support.browser import CHROMIUM, Dashboard, launch_chromium
from support.harness import Client, wait_until
from support.tools import require_programs

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>'$(false)"


@pytest.fixture(scope="module")
def browser():
    require_programs(CHROMIUM)
    with launch_chromium() as started:
        yield started


@pytest.fixture
def open_dashboard(browser):
    """Yields a function that opens a page. At teardown, asserts that no console has an error."""
    opened = []

    def open_window(user, **options):
        opened.append(Dashboard(browser, user, **options))
        return opened[-1]

    yield open_window
    for window in opened:
        window.page.close()
    assert [error for window in opened for error in window.errors] == []


@pytest.fixture
def web(open_dashboard, api):
    return open_dashboard(api).sign_in()


def assert_error_shown(web, message, status):
    """Asserts that an alert contains `message`, and removes Chromium's log entry for `status`."""
    expect(web.page.get_by_role("alert")).to_contain_text(message, ignore_case=True)
    assert f"status of {status}" in wait_until(lambda: web.wait_until_loaded() or web.errors).pop()


def make_galaxies(rows=600):
    """Stellar mass is a hundredth of halo mass, with a scatter of 0.1 dex."""
    random = np.random.default_rng(1)
    halo = 10 ** (11 + random.exponential(0.6, rows))
    stars = halo / 100 * 10 ** random.normal(0, 0.1, rows)
    return pd.DataFrame({"M200": halo, "StellarMass": stars})


def drop_file(web, name, text):
    script = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    transfer = web.page.evaluate_handle(script, [name, text])
    web.page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": transfer})


def run_curl(web, panel):
    """Runs the first curl command of `panel` in a shell, and returns the JSON response."""
    require_programs("curl")
    command = panel.locator(".curl code").text_content().split("\n\n")[0]
    environment = {**web.user.get_environment(), "no_proxy": "*"}
    process = subprocess.run(command, shell=True, env=environment, capture_output=True, check=True)
    return json.loads(process.stdout)


def test_sign_in_and_out_by_keyboard(open_dashboard, api):
    web = open_dashboard(api)
    web.get_field("Token").wait_for()
    web.page.keyboard.type("wrong\n")
    assert_error_shown(
        web, Client(api.daemon, "unknown", "wrong").get("/v1/me", expect=401).json()["detail"], 401
    )
    web.sign_in()
    web.page.reload()
    expect(web.page.get_by_text("Nothing is running")).to_be_visible()
    web.page.get_by_role("link", name="Overview").focus()
    for key in ("Tab", "Enter"):
        web.page.keyboard.press(key)
    expect(web.page.get_by_text("No catalogues yet")).to_be_visible()
    web.page.get_by_role("button", name="Sign out").press("Enter")
    web.get_field("Token").wait_for()
    assert web.page.evaluate("localStorage.length + sessionStorage.length") == 0


def train_with_dashboard(web, table, file_name, inputs):
    web.open("catalogues")
    drop_file(web, file_name, table.to_csv(index=False))
    web.page.locator(".transfers a").click()
    web.click_link("Train a model")
    for name in inputs:
        web.page.get_by_role("group", name="Inputs").get_by_label(name).check()
    web.click_button("Train")
    web.click_link("Open the model")
    web.page.locator(".tile").first.wait_for()


def test_upload_train_query_evaluate_and_mock(web, api):
    train_with_dashboard(web, make_galaxies(), "my galaxies.csv", ["M200"])
    stars = web.page.locator(".tile", has_text="StellarMass").locator("p")
    web.page.get_by_label("M200, typed").fill("1e12")
    web.page.keyboard.press("Enter")
    expect(web.page.get_by_text("given as 1e12")).to_be_visible()
    median, low, high = map(float, re.findall(r"[\d.]+e\d+", stars.text_content()))
    assert np.log10([low, median, high]) == pytest.approx([9.9, 10, 10.1], abs=0.04)
    curve = pd.DataFrame(web.get_figures()[0]["layers"][0]["data"])
    assert np.average(np.log10(curve.x), weights=curve.y) == pytest.approx(10, abs=0.04)

    web.page.get_by_role("slider", name="M200", exact=True).press("PageUp")
    expect(web.page.get_by_text("given as 1e12")).to_be_hidden()
    moved = float(web.page.get_by_label("M200, typed").input_value())
    target_summary = run_curl(web, web.page.locator(".card", has=stars))["targets"]["StellarMass"]
    assert moved > 1.5e12 and target_summary["quantiles"][1] == pytest.approx(moved / 100, rel=0.1)
    assert float(stars.text_content().split()[0]) == pytest.approx(
        target_summary["quantiles"][1], rel=0.01
    )

    web.page.get_by_label("Evidence on M200").select_option("Between")
    web.page.wait_for_url(re.compile("min"))
    web.wait_until_loaded()
    before = stars.text_content()
    web.page.reload()
    expect(stars).to_have_text(before)

    web.click_link("Relations")
    web.page.get_by_role("img", name="StellarMass against M200").wait_for()
    (figure,) = web.get_figures()
    median = pd.DataFrame(figure["layers"][0]["data"]).query("2e11 < x < 1e13")
    assert np.allclose(median.y, median.x / 100, rtol=0.1)
    assert np.nansum(np.array(figure["image"]["values"], float)) == 600

    web.click_link("Evaluate")
    web.click_button("Evaluate")
    expect(web.page.get_by_role("row", name="log₁₀ StellarMass 600 0.9")).to_be_visible()
    web.open("models/my_galaxies")
    web.click_link("Make a mock")
    web.get_field("Multiplied by").fill("2")
    web.click_button("Make the mock")
    web.click_link("Open the catalogue")
    mock = pd.DataFrame(api.get("/v1/catalogues/my_galaxies_mock/rows").json()["results"])
    assert (mock.mock_StellarMass / mock.M200).median() == pytest.approx(0.02, rel=0.1)


def test_views_escape_markup_and_fit_narrow_dark_viewport(open_dashboard, api):
    web = open_dashboard(api, viewport={"width": 380, "height": 700}, color_scheme="dark").sign_in()
    table = make_galaxies().rename(columns={"M200": MARKUP})
    table["kind"] = np.where(table.StellarMass > 3e9, f"{MARKUP}1", "<b>small</b>")
    train_with_dashboard(web, table, "m<b>.csv", [MARKUP])
    assert MARKUP in run_curl(web, web.page.locator(".card:has(.tile)"))["targets"]
    api.post("/v1/tokens", json={"label": MARKUP})
    job = api.run("evaluate", model="m_b_", catalogue="m_b_")["id"]
    assert web.page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 17, 25)"

    with_markup = ["tokens", "new/models", "new/chains", f"jobs/{job}"]
    with_markup += [f"catalogues/m_b_{tab}" for tab in ("", "/rows", "/plot?x=kind")]
    with_markup += [
        f"models/m_b_{tab}" for tab in ("", "/relations", "/evaluation", "/circuit", "/mock")
    ]
    for view in [*with_markup, "", "catalogues", "models", "chains", "jobs", "models/m_b_/sharing"]:
        web.open(view)
        main = web.page.locator("main")
        assert (MARKUP in main.text_content()) == (view in with_markup), view
        assert main.locator("img, b, .note.bad").count() == 0, view
        assert main.locator(".curl:not([hidden])").count() > 0, view
        assert web.page.evaluate("document.documentElement.scrollWidth") == 380, view

    with pytest.raises(Error, match="TrustedHTML"):
        web.page.evaluate("document.body.innerHTML = '<b>'")
    assert "TrustedHTML" in wait_until(lambda: web.wait_until_loaded() or web.errors).pop()


@pytest.mark.parametrize(
    "row_filter",
    [
        {"M200": {"above": 2e11, "below": 1e13}},
        "M200 > 2e11, M200 < 1e13",
        [{"M200__gt": 2e11}, "M200<1e13"],
    ],
)
def test_relation_plot_applies_training_filter(web, api, row_filter):
    table = make_galaxies()
    api.upload("g", table.to_csv(index=False))
    api.run("train", catalogue="g", model="m", filter=row_filter)
    with web.page.expect_response(re.compile("/histogram")) as histogram:
        web.open("models/m/relations")
    assert histogram.value.json()["rows"] == table.M200.between(2e11, 1e13).sum()


def assert_warnings_shown(web, warnings, prefix=None):
    """Asserts that the page shows each of the API's `warnings` once, and no other warning."""
    messages = [warning["message"] for warning in warnings]
    expected = [prefix + text if prefix else text[0].upper() + text[1:] for text in messages]
    expect(web.page.locator(".note.warning")).to_have_text(expected)


def test_upload_and_catalogue_warnings_are_shown_once(web, api):
    web.open("catalogues")
    drop_file(web, "g.csv", "a,a\n1,2\n")
    web.page.locator(".transfers a").wait_for()
    warnings = api.get("/v1/catalogues/g").json()["warnings"]
    assert warnings
    assert_warnings_shown(web, warnings, prefix="g.csv: ")
    web.open("catalogues/g/rows")
    assert_warnings_shown(web, warnings)
    web.open("models")
    assert_warnings_shown(web, [])


def test_query_and_job_warnings_are_shown_while_they_apply(web, api):
    api.upload("g", make_galaxies().to_csv(index=False))
    api.run("train", catalogue="g", model="m")
    warnings = api.post("/v1/models/m/query", json={"given": {"M200": 1e19}}).json()["warnings"]
    assert [warning["code"] for warning in warnings] == ["evidence_outside_training_data"]
    web.open("models/m")
    for value, expected in (("1e19", warnings), ("1e12", [])):
        web.page.get_by_label("M200, typed").fill(value)
        web.page.keyboard.press("Enter")
        assert_warnings_shown(web, expected)

    api.upload("far", "M200\n1e12\n2e12\n1e19\n")
    job = api.run("mock", model="m", catalogue="far", output="out")
    assert [warning["code"] for warning in job["warnings"]] == ["rows_outside_training_data"]
    web.open(f"jobs/{job['id']}")
    assert_warnings_shown(web, job["warnings"])


def test_header_warnings_of_a_download_are_shown(web, api):
    api.upload("g", "a\n1\n")
    warnings = [{"code": "first", "message": "one"}, {"code": "second", "message": MARKUP}]
    headers = {"Cosmod-Warnings": json.dumps(warnings)}
    web.page.route(re.compile("format=csv"), lambda route: route.fulfill(headers=headers, body="a"))
    web.open("catalogues/g/rows")
    web.click_button("Download")
    web.click_button("Save")
    assert_warnings_shown(web, warnings)


def test_form_marks_the_field_of_a_problem(web, api):
    api.upload("g", make_galaxies().to_csv(index=False))
    web.open("new/models")
    web.page.get_by_text("More options").click()
    web.get_field("Filter").fill("M200 >")
    web.page.get_by_text("More options").click()
    web.click_button("Train")
    assert_error_shown(web, '"M200 >"', 400)
    expect(web.page.locator("[aria-invalid]")).to_have_attribute("name", "filter")
    expect(web.get_field("Filter")).to_be_visible()


def test_paper_job_shows_its_tables(web, api):
    job = api.run("paper", name="demo", haloes=1000)
    web.open(f"jobs/{job['id']}")
    expect(web.page.get_by_text("SYNTHETIC", exact=True)).to_be_visible()
    table = job["result"]["tables"][0]
    feature = table["continuous"]["features"][0]
    card = web.page.locator(".card", has_text=f"Table {table['table']} ·")
    row = card.get_by_role("row", name=f"Continuous {feature['feature']} ")
    expect(row).to_contain_text(f"{feature['r2']:.3f}")
    gain_headings = web.page.get_by_role("heading", name="Gain from history")
    expect(gain_headings).to_have_count(len(job["result"]["history"]))


def test_catalogue_plot_filter_and_download(web, api):
    table = make_galaxies()
    api.upload("g", table.to_csv(index=False))
    web.open("catalogues/g/plot")
    web.get_field("y").select_option("StellarMass")
    web.get_field("Filter").fill("M200 > 1e+12")
    web.page.keyboard.press("Enter")
    massive = table[table.M200 > 1e12]
    expect(web.page.get_by_text(f"{len(massive)} rows shown")).to_be_visible()
    web.page.wait_for_url(re.compile("filter="))
    (figure,) = web.get_figures()
    assert figure["x"]["log"] and figure["y"]["log"]
    assert np.nansum(np.array(figure["image"]["values"], float)) == len(massive)
    web.page.reload()
    web.page.locator("cosmod-plot").wait_for()
    assert web.get_figures() == [figure]

    web.open("catalogues/g/rows?filter=M200>1e12")
    expect(web.page.get_by_text(f"1–50 of {len(massive)}")).to_be_visible()
    web.click_button("Download")
    with web.page.expect_download() as saving:
        web.click_button("Save")
    assert np.allclose(pd.read_csv(saving.value.path()), massive, rtol=1e-12)
    web.get_field("Filter").fill("M20 > 1")
    web.get_field("Filter").press("Enter")
    assert_error_shown(web, "M200", 400)


def test_rejected_upload_shows_error_and_can_be_renamed(web, api):
    api.upload("g", "a\n1\n")
    web.open("catalogues")
    drop_file(web, "g.csv", "a\n1\n2\n")
    assert_error_shown(web, '"g"', 409)
    web.click_button("Options")
    expect(web.page.locator("[aria-invalid]")).to_have_attribute("name", "replace")
    web.get_field("Name").fill("h")
    web.click_button("Upload")
    expect(web.page.get_by_text("2 rows stored as h")).to_be_visible()
    assert [api.get(f"/v1/catalogues/{name}").json()["rows"] for name in "gh"] == [1, 2]


def test_users_tokens_and_sharing(open_dashboard, daemon, api):
    admin = open_dashboard(daemon.admin).sign_in()
    admin.open("users")
    admin.click_button("New user")
    admin.get_field("Name").fill("guest")
    admin.click_button("Create")
    token = admin.page.get_by_role("dialog", name="The new token").locator("code").text_content()
    guest = Client(daemon, "guest", token)

    api.upload("g", "a\n1\n")
    owner = open_dashboard(api).sign_in()
    owner.open("catalogues/g/sharing")
    guest.get(f"/v1/catalogues/{api.name}:g", expect=404)
    owner.page.get_by_label("guest").check()
    owner.click_button("Save")
    expect(owner.page.get_by_role("status")).to_contain_text("with guest")

    read_only = guest.post("/v1/tokens", json={"read_only": True, "label": "display"}).json()
    reader = open_dashboard(Client(daemon, "guest", read_only["token"])).sign_in()
    reader.open("catalogues")
    reader.click_link(f"{api.name}:g")
    expect(reader.page.get_by_text("1 row · 1 column")).to_be_visible()
    expect(reader.page.locator("main .heading .button")).to_have_count(0)

    admin.open("tokens?user=guest")
    admin.page.get_by_role("row", name="display").get_by_role("button").click()
    admin.click_button("Revoke")
    expect(admin.page.get_by_role("row", name="display")).to_have_count(0)
    reader.click_link("Rows")
    reader.get_field("Token").wait_for()
    assert "status of 401" in reader.errors.pop()


def start_chain(web, model, samples):
    web.user.run("simulate", catalogue="u", haloes=3000, box={"size": 200, "mesh": 32}, trees=False)
    web.open("catalogues/u")
    web.click_link("Start a chain")
    web.get_field("Model").select_option(model)
    for label, value in {
        "Box size, Mpc/h": 200,
        "Mesh": 16,
        "Draws for each replica": samples,
    }.items():
        web.get_field(label).fill(str(value))
    web.click_button("Start")
    web.page.get_by_role("link", name="Slices").wait_for()


@pytest.mark.parametrize("model", ["birth", "lognormal"])
def test_chain_form_trace_and_slice(web, api, model):
    start_chain(web, model, samples=30)
    web.page.get_by_role("button", name="Extend").wait_for()
    expect(web.page.locator("cosmod-plot canvas")).to_have_count(3)
    assert_warnings_shown(web, api.get("/v1/chains/u").json()["warnings"])
    trace = pd.DataFrame(api.get("/v1/chains/u/trace").json())
    drawn = [point["y"] for point in web.get_figures()[0]["layers"][1]["data"]]
    assert drawn == list(trace[trace.replica == 1].log_posterior)
    web.click_link("Power")
    web.page.get_by_role("img", name="P(k) / prior").wait_for()

    web.click_link("Slices")
    web.get_field("Field").select_option("initial")
    web.get_field("Across").select_option("x")
    web.get_field("Plane").press("ArrowRight")
    expect(web.page.get_by_text("x = 119 Mpc/h")).to_be_visible()
    (figure,) = web.get_figures()
    mean = np.load(io.BytesIO(api.get("/v1/chains/u/fields/initial").content))
    assert np.allclose(figure["image"]["values"], mean[9], rtol=1e-4, atol=1e-5)
    assert figure["x"] == {"title": "y [Mpc/h]", "min": 0, "max": 200}
    haloes = pd.read_csv(io.BytesIO(api.get("/v1/catalogues/u/rows?format=csv").content))
    inside = haloes[haloes.x.between(112.5, 125)]
    assert np.allclose(sorted(figure["image"]["points"]["x"]), sorted(inside.y), atol=1e-3)

    # The pixel at the coordinates of the densest cell is red.
    web.page.get_by_label("Galaxies").uncheck()
    web.wait_until_loaded()
    peak = (np.array(np.unravel_index(mean[9].argmax(), (16, 16))) + 0.5) * 12.5
    script = """({ chart: { ctx, scales: { x, y } } }, at) =>
        [...ctx.getImageData(x.getPixelForValue(at[0]), y.getPixelForValue(at[1]), 1, 1).data]"""
    red, _, blue, _ = web.page.locator("cosmod-plot").evaluate(script, peak.tolist())
    assert red > blue + 50


def test_fit_tab_shows_selection_and_footprint(web, api, open_dashboard):
    random = np.random.default_rng(2)
    galaxies = {
        "ra": random.uniform(90, 270, 4000),
        "dec": np.degrees(np.arcsin(random.uniform(0, 1, 4000))),
        "z": 0.05 * np.sqrt(random.uniform(0, 1, 4000)),
    }
    api.upload("g", pd.DataFrame(galaxies).to_csv(index=False))
    request = {"name": "c", "catalogue": "g", "box": {"mesh": 16}, "samples": 10}
    api.post("/v1/chains", json=request | {"tracers": {"sky": list(galaxies), "bias": 1}})
    chain = api.wait("/v1/chains/c")
    web.open("chains/c/fit")
    expect(web.page.locator("tbody tr")).to_have_count(len(chain["fit"]["tests"]))
    selection, footprint = web.get_figures()
    expected = [row["selection"] for row in api.get("/v1/chains/c/selection").json()]
    assert [point["y"] for point in selection["layers"][0]["data"]] == expected
    completeness = np.array(footprint["image"]["values"])
    assert completeness[90:270, 90:180].min() > 0.9 and completeness[:, 0].max() == 0
    ranges = [footprint[axis][end] for axis in "xy" for end in ("min", "max")]
    assert np.allclose(ranges, [90, 270, 0, 90], atol=45)

    web.open("chains/c")
    changes = [iteration["change"] for iteration in chain["preparation"]["iterations"]]
    assert [point["y"] for point in web.get_figures()[-1]["layers"][0]["data"]] == changes
    expect(web.page.get_by_role("heading", name="Acceptance")).to_be_hidden()

    reader = api.daemon.create_user()
    api.put("/v1/chains/c/access", json={"readers": [reader.name]})
    shared = open_dashboard(reader).sign_in()
    shared.open(f"chains/{api.name}:c/slices")
    assert shared.get_figures()[0]["image"]["points"] == {"x": [], "y": []}


def test_relation_plot_converts_the_catalogue_to_the_units_of_the_model(web, api):
    table = make_galaxies()
    for name, unit, scale in [("g", "Msun", 1), ("scaled", "1e10 Msun/h", 0.7e-10)]:
        header = "".join(f"# - {{name: {c}, unit: {unit}, datatype: float64}}\n" for c in table)
        rows = (table * scale).to_csv(index=False, sep=" ")
        api.upload(name, f"# %ECSV 1.0\n# ---\n# datatype:\n{header}{rows}")
    api.run("train", catalogue="g", model="m")
    images = []
    for query in ("data=g", "data=scaled&h=0.7"):
        web.open(f"models/m/relations?{query}")
        images.append(np.array(web.get_figures()[0]["image"]["values"], float))
    assert np.nansum(images[0]) > 590
    assert np.nansum(abs(np.nan_to_num(images[0]) - np.nan_to_num(images[1]))) <= 4  # on the edges


def test_chain_pause_resume_and_live_status(web, api):
    start_chain(web, "lognormal", samples=100000)
    web.click_button("Pause")
    web.page.get_by_role("button", name="Resume").wait_for()
    assert api.get("/v1/chains/u").json()["phase"] == "SUSPENDED"
    web.click_button("Resume")
    web.page.get_by_role("button", name="Pause").wait_for()
    web.open("")
    expect(web.page.get_by_role("row", name="chain")).to_contain_text("Running")
    api.delete("/v1/chains/u")
    expect(web.page.get_by_text("Nothing is running")).to_be_visible()


def test_study_result_is_plotted(web, api):
    api.run("simulate", catalogue="u", haloes=3000, box={"size": 200, "mesh": 32}, trees=False)
    web.open("new/jobs/study?catalogue=u")
    values = {"Box size, Mpc/h": 200, "Mesh": 16, "Bias": 1.3, "Draws to measure": 20}
    for label, value in {**values, "Forward steps i": "0, 2", "Step sizes": "0.05 0.1"}.items():
        web.get_field(label).fill(str(value))
    web.click_button("Start")
    web.page.get_by_role("button", name="Delete").wait_for()
    web.get_field("Measure").select_option("Acceptance")
    rows = api.get(f"/v1/jobs/{re.search(r'jobs/([0-9]+)', web.page.url)[1]}").json()["result"][
        "rows"
    ]
    layers = {layer["label"]: layer["data"] for layer in web.get_figures()[0]["layers"]}
    expected = [{"x": row["step"], "y": row["acceptance"]} for row in rows if row["i"] == 2]
    assert len(expected) == 2 and layers["fourth-order, i = 2"] == expected
