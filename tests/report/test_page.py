"""``report.html`` in a real Chromium, opened as a file."""

import io

import numpy as np
import pytest

import fusekit
from browser import EXECUTABLE, chromium
from scenes import load, read_csv, save_brackets

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not EXECUTABLE, reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Open a folder's page. Any script error, broken link or use of the network fails the test."""
    tab, faults = browser.new_page(viewport={"width": 1300, "height": 900}), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))

    def open_page(folder):
        tab.goto((folder / "report.html").as_uri())
        return tab

    yield open_page
    tab.close()
    assert faults == []


@pytest.fixture
def page(visit, run):
    return visit(run)


def picture_widths(page):
    widths = "(all) => Promise.all(all.map((img) => img.decode().then(() => img.naturalWidth)))"
    return page.eval_on_selector_all("#panes img", widths)


def middle_of_pane(page):
    picture_widths(page)
    shot = load(io.BytesIO(page.locator("#panes .frame").screenshot()))
    return shot[20:-20, 20:-20, :3]


def test_the_leaderboard_sorts_best_first_and_gaps_last(page, run, nasty):
    def labels():
        return page.locator("#leaderboard tbody th").all_text_contents()

    sd = {row["method"].lstrip("'"): row["sd"] for row in read_csv(run / "summary.csv")}
    best_first = sorted(["mean", nasty, "black"], key=lambda method: -float(sd[method]))

    page.get_by_role("button", name="sd ↑").click()
    assert labels() == [*best_first, "picky"]
    page.get_by_role("button", name="sd ↑").click()
    assert labels() == [*best_first[::-1], "picky"]
    page.get_by_role("button", name="lif ↓").click()
    assert labels()[0] == "black"


def test_the_viewer_shows_every_scene_of_a_moved_run(page):
    shown = {}
    for _ in range(3):
        shown[page.input_value("#scene")] = picture_widths(page)
        page.click("#next")

    assert shown == {"cup": 6 * [72], "gray": 5 * [72], "pilot <i>#1 100%": 6 * [72]}


def test_one_zoom_and_pan_moves_every_picture(page):
    def views():
        return page.eval_on_selector_all(
            "#panes img",
            """(all) => all.map((img) => {
                const [own, frame] = [img, img.parentNode].map((e) => e.getBoundingClientRect());
                return [own.width / frame.width, own.left - frame.left, own.top - frame.top];
            })""",
        )

    picture_widths(page)
    page.locator("#panes .frame").first.hover(position={"x": 100, "y": 60})
    page.mouse.wheel(0, -500)
    page.wait_for_selector("#panes.zoomed")
    zoomed = np.array(views())
    corner = page.locator("#panes .frame").first.bounding_box()
    page.mouse.down()
    page.mouse.move(corner["x"] + 130, corner["y"] + 50)
    page.mouse.up()

    scale = zoomed[0, 0]
    assert scale > 2
    # The point under the pointer stays where it is.
    np.testing.assert_allclose(zoomed, 6 * [[scale, 100 * (1 - scale), 60 * (1 - scale)]], atol=2)
    np.testing.assert_allclose(views() - zoomed, 6 * [[0, 30, -10]], atol=1.5)


def test_flip_and_difference_show_the_two_chosen_pictures(page):
    page.click("#modes [value=flip]")
    page.select_option("#first", label="mean")
    page.select_option("#second", label="black")
    picture = middle_of_pane(page)
    page.click("#flip")
    assert picture.mean() > 30
    assert middle_of_pane(page).max() == 0

    page.click("#modes [value=difference]")
    page.fill("#gain", "1")
    assert middle_of_pane(page).mean() == pytest.approx(picture.mean(), abs=1)
    page.select_option("#second", label="mean")
    assert middle_of_pane(page).max() == 0


def test_names_failures_and_provenance_are_shown_as_text(page, nasty):
    assert nasty in page.locator("#chips button").all_text_contents()
    assert nasty in page.locator("#tests tbody th").all_text_contents()
    assert page.locator("i, th b, button b b, dt b").count() == 0
    assert "picky failed on gray: ZeroDivisionError" in page.inner_text("#problems")
    assert "cc of black is undefined on cup, gray" in page.inner_text("#problems")
    assert "On cc, the plain mean" in page.inner_text("#leaderboard")
    assert f"numpy {np.__version__}" in page.inner_text("#provenance")


def test_the_plots_follow_the_metric_and_lead_to_the_viewer(page, run):
    rows = read_csv(run / "scores.csv")
    widest = max(
        (row for row in rows if row["metric"] == "sd"), key=lambda r: float(r["value"] or 0)
    )
    assert page.locator("#by-method circle").count() == 4 * 3 - 1
    assert page.locator("#by-time circle").count() == 3

    page.click("#next")
    page.locator("#disputed button").first.click()
    assert page.input_value("#scene") == widest["scene"]  # "black" scores 0 on every scene.
    page.select_option("#metric", label="cc ↑")
    assert page.locator("#by-method circle").count() == 3 * 3 - 1


def test_a_narrow_window_needs_no_sideways_scrolling(visit, run):
    visit(run).set_viewport_size({"width": 360, "height": 700})

    assert visit(run).evaluate("document.documentElement.scrollWidth") == 360


def test_a_merged_page_shows_the_pictures_of_each_run(visit, cli, tmp_path):
    data = save_brackets(tmp_path / "data")
    for method in ("mean", "dwt"):
        fusekit.run(method, data, metrics="sd", limit=1, out=tmp_path / f"{method} #1")
    cli("report", *tmp_path.glob("*#1"), "-o", tmp_path / "both", "--format", "html")

    assert picture_widths(visit(tmp_path / "both")) == 4 * [72]


def test_a_run_in_which_everything_failed_has_a_page(visit, tmp_path):
    fusekit.run(lambda stack: 1 / 0, limit=1, metrics="sd", out=tmp_path)

    assert "ZeroDivisionError" in visit(tmp_path).inner_text("#problems")
