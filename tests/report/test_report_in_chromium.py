import shutil

import pytest
from support.needs import needs_program
from support.study import script_study

from ocrlab.cli import ocrlab
from ocrlab.report.html import INDEX

pytestmark = [needs_program("chromium"), pytest.mark.service]
sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(chromium):
    """Opens a file. Afterwards, nothing may have been logged, fetched or run."""
    page = chromium.new_page()
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def go(path):
        page.goto(path.resolve().as_uri())
        return page

    yield go
    assert page.evaluate("window.ran") is None
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url.partition("#")[0]]
    page.close()


def test_sort_filter_and_open(two_models, visit):
    page = visit(INDEX)
    models = page.locator(".scores tbody th")
    expect(models).to_have_text(["vlm", "other"])
    for order in (["vlm", "other"], ["other", "vlm"]):
        page.locator(".scores").get_by_role("button", name="EM ↑").press("Enter")
        expect(models).to_have_text(order)

    def listed(*numbers):
        expect(page.locator(".open")).to_have_text([f"scan-{number}.png" for number in numbers])

    listed(3, 1, 0, 5, 4, 2)
    page.select_option("[name=order]", "best")
    listed(4, 2, 5, 0, 1, 3)
    page.select_option("[name=right]", label="vlm")
    page.select_option("[name=wrong]", label="other")
    listed(0, 1, 3)
    page.select_option("[name=slice]", label="招牌 (2)")
    listed(0, 1)
    page.fill("[name=search]", "吉")
    listed(1)
    page.locator(".open").press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".text del")).to_have_text("𠮷")
    expect(dialog.locator(".text ins")).to_have_text("吉")
    expect(dialog.locator("img")).to_have_js_property("naturalWidth", 64)
    page.keyboard.press("Escape")
    expect(page.locator(".open")).to_be_focused()

    page.fill("[name=search]", "nothing like it")
    expect(page.locator("output")).to_have_text("No sample matches.")
    page.fill("[name=search]", "")
    page.select_option("[name=slice]", "")
    page.select_option("[name=tag]", label="markup")
    listed(3)
    page.select_option("[name=tag]", "")
    page.select_option("[name=order]", "worst")
    listed(3, 1, 0)
    page.locator(".open").first.click()
    expect(dialog.locator(".source").last).to_contain_text("</script><script>window.ran = 1</script>")
    assert dialog.locator("script, svg, img[onerror]").count() == 0
    for name in ("scan-1.png", "scan-0.png"):
        page.keyboard.press("ArrowRight")
        expect(dialog.locator("h2")).to_have_text(name)
    expect(dialog.locator("code")).to_have_text("trim")


def test_menus_choose_the_pair_and_what_the_slices_show(workspace, visit):
    script_study(workspace)
    workspace.run_stages()
    page = visit(INDEX)
    expect(page.locator(".why .verdict:visible")).to_contain_text("refuser gave up on 14 of 80")
    page.get_by_label("Pair").select_option(label="steady and looper")
    expect(page.locator(".why .verdict:visible")).to_contain_text("looper looped on 20 of 80")
    page.locator(".slices select").select_option(label="% of samples: looped")
    expect(page.locator(".slices h4:visible")).to_have_text("% of samples: looped")


def test_a_page_shows_tables_and_formulas_and_nothing_else_of_its_markup(documents, visit):
    page = visit(INDEX)
    dialog = page.get_by_role("dialog")
    page.locator("#names .open").first.click()
    expect(dialog.locator("dd del")).to_have_text("王建國")
    expect(dialog.locator("dd ins")).to_have_text("王建華")
    dialog.get_by_role("button", name="Close").click()

    page.get_by_role("link", name="pages", exact=True).click()
    expect(page.locator("#names")).to_be_hidden()
    page.locator("#pages .open").click()
    answer = dialog.locator(".rendering").last
    expect(answer.locator("td[colspan='2']")).to_have_text("合計")
    expect(answer.locator("th")).to_have_text(["品名", "數量"])
    expect(answer.locator("mfrac")).to_be_visible()
    expect(answer.locator("td msup")).to_be_visible()
    made = answer.evaluate(
        """root => [...root.querySelectorAll(':not(math, math *)')]
            .flatMap(node => [node.localName, ...node.getAttributeNames()])"""
    )
    assert set(made) == {"p", "b", "table", "tbody", "tr", "th", "td", "colspan"}
    assert answer.locator("math :is([href], [onerror], img)").count() == 0
    dialog.get_by_role("button", name="Source").click()
    expect(dialog.locator(".source").last).to_contain_text(r"$$\frac{a}{b}$$")


def test_any_model_can_be_brought_beside_the_label(documents, visit):
    vendor = {"backend": "files", "path": "data/documents/answers.json"}
    listed = {"run.models": [*"abc"], "run.benchmarks": ["names"]}
    documents.set({f"models.{name}": dict(vendor) for name in "abc"} | listed)
    documents.run_stages()
    page = visit(INDEX)
    page.select_option("[name=wrong]", label="b")
    page.locator(".open").first.click()
    shown = page.locator(".answer:not(.reference) h3")
    expect(shown).to_contain_text(["✗b", "✗a", "✗c"])
    page.locator(".pickers button").last.click()
    expect(shown).to_contain_text(["✗c", "✗b", "✗a"])


@pytest.mark.parametrize(
    "command",
    [("report", "--language", "zh-TW"), ("report", "--summary-only"), ("compare", "vlm", "other", "--html")],
)
def test_every_kind_of_page_fits_a_phone(two_models, visit, command):
    ocrlab([*command, "page.html"], standalone_mode=False)
    page = visit(two_models.root / "page.html")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
