"""report.html in headless Chromium."""

import os

import pytest
from msgspec.structs import replace

from support import missing, require
from support import report_samples as samples
from tokconform.report import html
from tokconform.report.model import Component, Report, Support, Tally

pytestmark = pytest.mark.slow

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    chromium = require("chromium")
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium, args=OFFLINE, chromium_sandbox=not root
        )
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, and hold every page to making no request and logging no error."""
    path = tmp_path / "report.html"
    pages, complaints = [], []

    def open_page(report, width=1100, **options):
        path.write_text(html.render(report), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or complaints.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


def visible(page):
    return page.locator(".finding:visible .byline code").all_text_contents()


def test_a_finding_is_explained_without_scripts(show):
    page = show(samples.small(), java_script_enabled=False)
    assert "Diverges" in page.inner_text("h1")
    card = page.locator("#finding-2")
    assert card.locator(".expected .differs small").all_text_contents() == ["ID 338"]
    assert card.locator(".got .differs small").all_text_contents() == ["ID 6", "ID 82"]
    for part in (r'''"\u0085's"''', "first difference at token 2", "--port 'node port.js'"):
        assert part in card.inner_text()
    assert page.locator("#time polyline").count() == 3
    assert not page.is_visible("#search")


def test_search_filters_and_theme_work_from_the_keyboard(show):
    page = show(samples.three_ports(), color_scheme="dark")
    page.keyboard.type("/textdecoder BOM")
    assert visible(page) == ["bom-stripped"]
    assert page.inner_text("#shown") == "Showing 1 of 7."
    page.fill("#search", "")
    page.select_option("[data-filter=stage]", "decode")
    assert visible(page) == ["bom-stripped", "no-cause", "cleanup-spaces"]
    page.select_option("[data-filter=standing]", "accepted")
    assert visible(page) == ["cleanup-spaces"]
    page.press(".finding:visible > summary", "Enter")
    assert '"a ,"' in page.inner_text(".finding:visible")
    page.select_option("[data-filter=target]", "./c-port")
    assert visible(page) == []

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness() < 50
    page.press("#theme", "Enter")
    assert brightness() > 200


def test_the_command_can_be_copied(show):
    page = show(samples.small(), permissions=["clipboard-read", "clipboard-write"])
    page.click("#finding-2 dd .copy")
    page.get_by_text("Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == "tokconform check gpt2 --port 'node port.js' --case 5d1f0a9c"


def test_markup_and_right_to_left_text_cannot_disturb_a_narrow_page(show):
    page = show(samples.hostile(), width=400)
    page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
    assert page.title() == "tokconform: scoreboard"
    assert page.locator("img, #injected").count() == 0
    assert page.locator("script").count() == 1
    content = page.text_content("body")
    assert "<b id=injected>" in content
    assert not set(content) & set("\u202e\x1b\x00\x85")
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_right_to_left_tokens_keep_their_order(show):
    word = samples.tokens((1, "של"), (2, "ום"))
    spans = [samples.Span(0, word, word[::-1])]
    bug = samples.finding(input="שלום", expected=[1, 2], got=[2, 1], alignment=spans)
    page = show(Report(runs=[samples.run(bug)]))
    first, second = (chip.bounding_box()["x"] for chip in page.locator(".expected .chip").all())
    assert first < second


def test_the_policy_stops_a_script_that_got_in(browser):
    page = browser.new_page()
    page.set_content(html.render(Report()).replace("<main>", "<script>document.title=1</script>"))
    assert page.title() == "tokconform: could not be checked"
    page.close()


def opened(page):
    """The target and name of each finding that is shown, all of which must be open and in view."""
    cards = page.locator(".finding:visible")
    assert cards.count() == page.locator(".finding[open]:visible").count()
    assert 0 <= cards.first.bounding_box()["y"] < page.viewport_size["height"]
    targets = [card.get_attribute("data-target") for card in cards.all()]
    return list(zip(targets, visible(page), strict=True))


def test_a_row_or_a_cell_opens_its_findings_by_mouse_and_by_keyboard(show):
    page = show(samples.three_ports())
    page.fill("#search", "a filter that would hide them")
    page.locator(".scores tr", has_text="./c-port").locator("td").last.click()
    assert opened(page) == [("./c-port", "unicode-table-version=17.0")]
    page.locator(".matrix tr", has_text="bom-stripped").locator("a").press("Enter")
    assert opened(page) == [("js-port 1.0", "bom-stripped")]
    assert page.evaluate("document.activeElement.closest('.finding').dataset.stage") == "decode"
    page.get_by_role("link", name="js-port 1.0", exact=True).press("Enter")
    assert [target for target, _ in opened(page)] == ["js-port 1.0"] * 6
    assert page.locator(".scores tr", has_text="tiktoken").locator("a").count() == 0

    page.fill("#search", "decoding")
    page.click("#clear")
    assert (len(visible(page)), page.input_value("#search")) == (7, "")
    assert page.is_disabled("#clear")


def two_vocabularies():
    report = samples.small()
    report.runs.append(samples.run(samples.finding("other"), vocabulary="t5", label="js-port 1.0"))
    return report


def test_the_filters_survive_a_reload_and_a_link_to_a_section(show):
    page = show(two_vocabularies())
    page.select_option("[data-filter=vocabulary]", "t5")
    assert visible(page) == ["other"]
    page.reload()
    assert visible(page) == ["other"]
    page.select_option("[data-filter=vocabulary]", "gpt2")
    page.fill("#search", "\x85 ")
    page.click("nav >> text=Runs")
    page.wait_for_url("**#runs?*")
    page.reload()
    assert (visible(page), page.input_value("#search")) == (["js-whitespace"], "\x85 ")


def test_an_address_that_names_no_known_vocabulary_hides_nothing(show):
    page = show(two_vocabularies())
    page.goto(f"{page.url}#findings?vocabulary=gone&stage=decode")
    page.wait_for_url("**#findings?stage=decode")
    assert visible(page) == ["bom-stripped", "no-cause", "cleanup-spaces"]


def test_back_returns_to_the_row_and_to_the_filters_before_it(show):
    page = show(two_vocabularies())
    page.fill("#search", "textdecoder")
    row = page.locator(".runs tr", has_text="t5")
    row.locator("td").last.click()
    assert opened(page) == [("js-port 1.0", "other")]
    page.go_back()
    row.locator("a:focus").wait_for()
    assert 0 <= row.bounding_box()["y"] < page.viewport_size["height"]
    assert visible(page) == ["bom-stripped"]
    page.go_forward()
    page.get_by_text("the title of other").first.wait_for()
    assert visible(page) == ["other"]


def test_the_time_chart_leads_to_its_finding(show):
    page = show(samples.small())
    page.click("#time a")
    assert opened(page) == [("js-port 1.0", "slow")]


RED = """() => {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = "var(--bad)";
  probe.style.backgroundColor = "var(--bad-wash)";
  const { color, backgroundColor } = getComputedStyle(probe);
  const isRed = (style) => style.color === color || style.backgroundColor === backgroundColor;
  return [...document.querySelectorAll("main *")].filter((e) => isRed(getComputedStyle(e))).length;
}"""


@pytest.mark.parametrize("accepted", [True, False])
def test_only_what_fails_the_check_is_red(show, accepted):
    bug = replace(samples.WHITESPACE, accepted=accepted, ordinary_text=5)
    files = [Component("normalizer/NFC/plain", Support.WRONG, accepted=accepted)]
    first = samples.run(bug, ordinary_text=Tally(2000, 5), components=files)
    page = show(Report(runs=[first, samples.run(bug, target="another")]))
    page.evaluate("document.querySelector('#scoreboard').remove()")  # it has no baseline
    assert bool(page.evaluate(RED)) is not accepted


def test_a_phone_shows_each_run_whole(show):
    page = show(samples.small(), width=375)
    frame = page.locator("#runs .pinned")
    assert frame.evaluate("(frame) => frame.scrollWidth <= frame.clientWidth")
    assert page.locator("#finding-1 dd").first.bounding_box()["width"] > 300
    assert page.locator(".timings tbody th").first.bounding_box()["width"] > 100


def test_labels_stay_in_view_on_a_phone(show):
    runs = [
        samples.run(samples.finding(f"cause-{n}"), target=f"a-long-package-name-{n}")
        for n in range(30)
    ]
    page = show(Report(runs=runs), width=375)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for section in ("#scoreboard", "#matrix"):
        frame = page.locator(f"{section} .pinned")
        frame.evaluate("(frame) => frame.scrollTo(1e5, 1e5)")
        assert frame.evaluate("(frame) => frame.scrollTop") > 0
        box, last = frame.bounding_box(), frame.locator("td").last.bounding_box()
        row = frame.locator("tbody th").last.bounding_box()
        column = frame.locator("thead th").last.bounding_box()
        assert (row["x"], column["y"]) == pytest.approx((box["x"], box["y"]), abs=2)
        assert row["x"] + row["width"] <= last["x"] + 1, "the label hides the last cell"


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("\x85", ["js-whitespace"]),  # in its input
        ("\ufeff", ["js-whitespace", "bom-stripped"]),  # in its ranges, and in a decoded text
        ("\U00010941", ["unicode-table-version=17.0"]),
        ("u+0085", ["js-whitespace"]),
        ("non-empty", ["no-cause"]),  # in the port's message
        ("copy", []),
        ("reproduce", []),
        ("--port", []),
    ],
)
def test_search_covers_what_a_finding_says(show, words, found):
    page = show(samples.small())
    page.fill("#search", words)
    assert visible(page) == found
