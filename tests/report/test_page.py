"""``report.html`` in a real Chromium, opened as a file."""

import io
import math
import re

import numpy as np
import pytest

import fusekit
from browser import EXECUTABLE, chromium
from fusekit.report.export import export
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
    # What a browser's bars leave of a 1366×768 screen.
    tab, faults = browser.new_page(viewport={"width": 1366, "height": 650}, has_touch=True), []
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


@pytest.fixture
def page_of(visit, results_of, tmp_path):
    """Open the page of one metric's scores, given by method."""

    def open_page(better="higher", **rows):
        export(results_of(better, **rows), tmp_path)
        return visit(tmp_path)

    return open_page


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def rows(page, table):
    cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText))"
    return page.eval_on_selector_all(f"{table} tbody tr", cells)


def views(page):
    """Return each visible picture's magnification, and its offset in its frame in pixels."""
    measure = """(all) => all.map((img) => {
        const [own, frame] = [img, img.parentNode].map((e) => e.getBoundingClientRect());
        return [own.width / frame.width, own.left - frame.left, own.top - frame.top];
    })"""
    picture_widths(page)
    return np.array(page.eval_on_selector_all("#panes img:visible", measure))


def seen(page):
    """Return what the menus say, and what the page shows."""
    return {
        "menus": [page.input_value(menu) for menu in ("#metric", "#scene", "#first", "#second")],
        "caption": texts(page, "#panes figcaption > *"),
        "pictures": [
            each.get_attribute("src") for each in page.locator("#panes img:visible").all()
        ],
        "view": views(page).round().tolist(),
        "order": texts(page, "#leaderboard tbody th"),
    }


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
    assert page.inner_text("#leaderboard [aria-sort]").endswith("best first")
    page.get_by_role("button", name="sd ↑").click()
    assert labels() == [*best_first[::-1], "picky"]
    assert page.inner_text("#leaderboard [aria-sort]").endswith("worst first")
    page.get_by_role("button", name="lif ↓").click()
    assert labels()[0] == "black"


def test_the_viewer_shows_every_scene_of_a_moved_run(page):
    shown = {}
    for _ in range(3):
        shown[page.input_value("#scene")] = picture_widths(page)
        page.click("#next")

    assert shown == {"cup": 6 * [72], "gray": 5 * [72], "pilot <i>#1 100%": 6 * [72]}


def test_one_zoom_and_pan_moves_every_picture(page):
    picture_widths(page)
    page.locator("#panes .frame").first.hover(position={"x": 100, "y": 60})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -500)
    page.wait_for_selector("#panes.zoomed")
    zoomed = views(page)
    corner = page.locator("#panes .frame").first.bounding_box()
    page.mouse.down()
    page.mouse.move(corner["x"] + 130, corner["y"] + 50)
    page.mouse.up()

    scale = zoomed[0, 0]
    assert scale > 1.4
    # The point under the pointer stays where it is.
    np.testing.assert_allclose(zoomed, 6 * [[scale, 100 * (1 - scale), 60 * (1 - scale)]], atol=2)
    np.testing.assert_allclose(views(page) - zoomed, 6 * [[0, 30, -10]], atol=1.5)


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
    scores = read_csv(run / "scores.csv")
    widest = max(
        (row for row in scores if row["metric"] == "sd"), key=lambda r: float(r["value"] or 0)
    )
    assert page.locator("#by-method circle").count() == 4 * 3 - 1
    assert page.locator("#by-time circle").count() == 3

    page.click("#next")
    page.locator("#disputed button").first.click()
    assert page.input_value("#scene") == widest["scene"]  # "black" scores 0 on every scene.
    page.select_option("#metric", label="cc ↑")
    assert page.locator("#by-method circle").count() == 3 * 3 - 1


def test_a_link_a_reload_and_back_all_bring_the_same_view(page, run, nasty):
    page.get_by_role("button", name="lif ↓").click()
    page.select_option("#metric", label="cc ↑")
    page.select_option("#scene", label="pilot <i>#1 100%")
    page.click("#modes [value=flip]")
    page.select_option("#first", label="black")
    page.select_option("#second", label=nasty)
    page.click("#flip")
    page.dblclick("#panes .frame", position={"x": 40, "y": 80})
    page.wait_for_url(re.compile("view=2.25"))
    chosen, link = seen(page), page.url
    assert chosen["menus"] == ["cc ↑", "pilot <i>#1 100%", "black", nasty]
    assert chosen["caption"][0] == f"B: {nasty}"
    assert chosen["view"] == [[2, -50, -100]]

    page.reload()
    assert seen(page) == chosen
    page.goto((run / "sources/cup/1.png").as_uri())
    page.go_back()
    assert seen(page) == chosen
    page.goto("about:blank")
    page.goto(link)
    assert seen(page) == chosen


def test_back_after_a_click_on_a_card_returns_to_the_cards(page):
    card = page.locator("#disputed button").filter(has_text="gray")
    card.scroll_into_view_if_needed()
    before, height = seen(page), card.bounding_box()["y"]

    card.click()
    assert page.input_value("#scene") == "gray"
    page.go_back()

    assert seen(page) == before
    page.wait_for_function(
        "([card, y]) => Math.abs(card.getBoundingClientRect().y - y) < 2",
        arg=[card.element_handle(), height],
    )


def test_a_link_to_what_the_run_lacks_shows_the_defaults(page):
    defaults = seen(page)

    page.goto(page.url + "?scene=gone&metric=gone&a=gone&mode=x&view=NaN_9&sort=&gain=-1")

    assert seen(page) == defaults


@pytest.mark.parametrize(
    ("better", "sign", "lost", "won"),
    [
        ("higher", 1, [["s2", "−3.0000"], ["s0", "−1.0000"]], [["s1", "+2.0000"]]),
        ("lower", 1, [["s1", "+2.0000"]], [["s2", "−3.0000"], ["s0", "−1.0000"]]),
        ("zero", -1, [["s1", "+2.0000"]], [["s2", "−3.0000"], ["s0", "−1.0000"]]),
    ],
)
def test_two_methods_left_on_give_their_scenes_by_name(better, sign, lost, won, page_of):
    a, b, c = sign * np.array([[5, 5, 5, 5], [6, 3, 8, 5], [5, 5, 5, 90]])
    page = page_of(better, a=a, b=b, c=c)
    assert texts(page, "#disputed b")[0] == "s3"

    for chip in "bcb":
        page.click(f"#chips [title={chip}]")

    assert texts(page, "#disputed b") == ["s2", "s1", "s0"]
    assert [[row[0], row[3]] for row in rows(page, "#lost")] == lost
    assert [[row[0], row[3]] for row in rows(page, "#won")] == won
    assert sorted(texts(page, "#by-scene .scene-name")) == ["s0", "s1", "s2", "s3"]


def test_a_click_on_a_listed_scene_sets_the_pair(page):
    page.click("#modes [value=difference]")
    page.select_option("#first", label="black")
    page.select_option("#second", label="Source 1")
    rival = page.input_value("#rival-b")

    page.click("#lost tbody tr:has-text('gray')")

    assert seen(page)["menus"][1:] == ["gray", "black", rival]
    assert page.inner_text("#panes figcaption") == f"|black − {rival}| × 4"


def test_f_flips_while_a_menu_has_the_focus(page_of):
    page = page_of(a=[3.0], b=[2.0], fmmef=[1.0])
    page.click("#modes [value=flip]")

    page.press("#second", "f")

    assert page.input_value("#second") == "b"
    assert page.inner_text("#panes figcaption b") == "B: b"


def test_a_failure_on_one_scene_shows_in_the_viewer_and_the_tests(page):
    page.select_option("#scene", label="gray")

    assert "picky failed: ZeroDivisionError" in page.inner_text("#panes")
    assert "sd failed" in page.inner_text("#panes")
    assert texts(page, "#left-out p") == ["The tests of picky leave out 1 scene (failed): gray."]
    assert "wins 2 of 2" in "".join(rows(page, "#tests")[-1])


def test_a_line_breaks_where_a_score_is_missing(page_of):
    page = page_of(whole=[1, 2, 3, 4, 5], broken=[1, 2, math.nan, 4, 5])

    lines = [each.get_attribute("d") for each in page.locator("#by-scene .trace").all()]

    assert sorted(re.sub("[^ML]", "", line) for line in lines) == ["MLLLL", "MLML"]
    assert page.locator("#by-scene .gap").count() == 1


def test_a_flip_and_its_caption_fit_a_small_screen(page):
    page.click("#modes [value=flip]")
    page.click("nav [href='#viewer']")
    picture_widths(page)

    bar, figure = (page.locator(each).bounding_box() for each in ("nav", "#panes figure"))

    assert bar["y"] + bar["height"] < figure["y"] < figure["y"] + figure["height"] <= 650


def test_the_bare_wheel_scrolls_the_page_even_over_a_zoomed_picture(page):
    page.click("#zoom-in")
    page.locator("#panes .frame").first.hover()
    before, height = views(page), page.evaluate("scrollY")

    page.mouse.wheel(0, 100)

    page.wait_for_function("(height) => scrollY > height", arg=height)
    np.testing.assert_allclose(views(page), before, atol=0.1)


def test_the_keyboard_zooms_and_pans(page):
    page.press("#panes", "+")
    before, width = views(page), page.locator("#panes .frame").first.bounding_box()["width"]

    page.keyboard.press("ArrowRight")

    np.testing.assert_allclose(before[:, 0], 1.5, atol=0.01)
    np.testing.assert_allclose(views(page) - before, 6 * [[0, -width / 10, 0]], atol=1)


def test_the_keyboard_reaches_the_points_of_a_plot(page_of):
    page = page_of(a=[3.0, 1.0, 2.0])
    page.focus("#panes")

    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text("#tip") == "s2\na 2.0000"
    page.keyboard.press("Enter")

    assert page.input_value("#scene") == "s2"


def test_a_pinch_zooms_the_pictures(page):
    page.click("#modes [value=flip]")
    page.click("nav [href='#viewer']")
    picture_widths(page)
    frame = page.locator("#panes .frame").bounding_box()
    x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
    screen = page.context.new_cdp_session(page)

    for kind, reach in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90)):
        fingers = [{"x": x - reach, "y": y}, {"x": x + reach, "y": y}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    page.wait_for_selector("#zoom-reset:text('3.0×')")
    assert page.evaluate("visualViewport.scale") == 1


def test_a_test_is_told_in_words_with_its_lead_and_the_scenes_won(page_of):
    steps = np.arange(1.0, 9)
    page = page_of(a=2 * steps, b=steps, twin=steps + np.array([1, -2] * 4) * steps / 100)

    (_, _, a_b, _), (_, b_a, _, b_twin), _ = rows(page, "#tests")

    # 2 of the 2**8 patterns of signs are as extreme, and two of three tests share that p.
    assert a_b == "▲ better\n+4.5000, wins 8 of 8\np = 0.012"
    assert b_a == "▼ worse\n−4.5000, wins 0 of 8\np = 0.012"
    assert b_twin.startswith("no significant difference\n+0.0300, wins 4 of 8\n")


def test_a_caption_is_rounded_once_and_infinity_is_a_score(page_of):
    page = page_of(exact=[math.inf, 9.0], near=[0.123449996, 1.0], large=[1234.56784, 2.0])

    assert texts(page, "#panes small") == ["q ∞", "q 1234.5678", "q 0.1234"]
    assert texts(page, "#left-out p") == []
    assert page.locator("#by-method circle").count() == 6
    assert rows(page, "#won")[0] == ["s0", "∞", "1234.5678", "+∞"]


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
