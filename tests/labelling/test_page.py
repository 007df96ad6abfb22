"""The page in a real browser. What it saves is read back as `train` reads it."""

import os
import shutil

import pytest

from spacy_crf_ner.labelling.settings import Settings
from spacy_crf_ner.labelling.start import make_session
from tests import toy
from tests.labelling.harness import NAMES, Guesser, gold, lines, varied_texts, wait_for
from tests.labelling.test_correcting import write_corpus

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not os.environ.get("REQUIRE_BROWSER"):
    pytest.importorskip("playwright")
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=30_000)

# The middle of the text's character at a UTF-16 offset.
POINT_AT = """offset => {
  const walker = document.createTreeWalker(document.getElementById("text"), NodeFilter.SHOW_TEXT);
  let node;
  while ((node = walker.nextNode()).length <= offset) offset -= node.length;
  const range = new Range();
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  const { x, y, width, height } = range.getBoundingClientRect();
  return { x, y: y + height / 2, width };
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser.new_context(viewport={"width": 1100, "height": 700}, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def visit(browser, serve):
    """Opens a session's page. It must raise no error, and ask no other host for anything."""
    errors, requests, addresses = [], [], {}

    def visit(session):
        address = addresses[session] = addresses.get(session) or serve(session)
        page = browser.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(page.locator("#output")).to_have_text("answers.jsonl")
        return page

    yield visit
    for page in browser.pages:
        page.close()
    assert not errors
    assert all(url.startswith(tuple(addresses.values())) for url in requests)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def accept(page, keys="Enter"):
    with page.expect_response("**/api/answer"):
        press(page, keys)


def point_at(page, words, share, last=False):
    """At that share of the width of the first character of `words`, or of the last."""
    text = page.locator("#text").text_content()
    before = text[: text.index(words) + (len(words) - 1 if last else 0)]
    point = page.evaluate(POINT_AT, len(before.encode("utf-16-le")) // 2)
    return point["x"] + share * point["width"], point["y"]


def drag(page, words, right_to_left=False):
    page.mouse.move(*point_at(page, words, 0.8 if right_to_left else 0.2))
    page.mouse.down()
    page.mouse.move(*point_at(page, words, 0.2 if right_to_left else 0.8, last=True))
    page.mouse.up()


def tags(page):
    return page.locator("#text .tag").evaluate_all("tags => tags.map(tag => tag.dataset.label)")


def test_the_mouse_snaps_to_words_and_can_cut_inside_one(start, visit, out):
    text = "Ada Brook met Chloe at the Lyon2030 fair in Porto."
    page = visit(start([text]))
    drag(page, "da Bro")
    press(page, "2")
    page.mouse.click(*point_at(page, "Brook", 0.5))
    press(page, "1")
    page.mouse.click(*point_at(page, "Chloe", 0.9, last=True))
    page.get_by_role("button", name="PER").click()
    page.keyboard.down("Alt")
    drag(page, "Lyon")
    page.keyboard.up("Alt")
    press(page, "2 2")  # The second waits for a drag.
    drag(page, "ort")
    page.mouse.click(*point_at(page, "Chloe", 0.5))
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("You have answered every passage")).to_be_visible()
    assert gold(out) == {text: [("Ada Brook", "PER"), ("Lyon", "LOC"), ("Porto", "LOC")]}


def test_everything_works_by_keyboard(start, visit, out):
    session = start(varied_texts(4), labels=())
    page = visit(session)
    expect(page.get_by_text("What do you want to find?")).to_be_visible()
    press(page, "l P E R Enter")
    expect(page.locator("#number")).to_have_text("Passage 1")
    first = page.locator("#text").text_content()
    words = first.split()
    # Two words; then the second and third letters of the third word; then one that is undone.
    press(page, "ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowLeft 1")
    press(page, "ArrowRight c ArrowLeft ArrowRight Shift+ArrowRight 1 c ArrowRight 1 u")
    accept(page)
    assert [first[s["start"] : s["end"]] for s in lines(out)[-1]["spans"]] == [
        " ".join(words[:2]),
        words[2][1:3],
    ]
    expect(page.locator("#number")).to_have_text("Passage 2")
    accept(page, "s")
    expect(page.locator("#number")).to_have_text("Passage 3")
    press(page, "u")
    expect(page.locator("#reason")).to_have_text("Answer undone")
    second = page.locator("#text").text_content()
    accept(page)
    expect(page.locator("#number")).to_have_text("Passage 3")

    press(page, f"h {' '.join(words[0])}")
    expect(page.locator("#results button")).to_have_count(1)
    press(page, "ArrowDown Enter")
    expect(page.locator("#text")).to_have_text(first)
    press(page, "ArrowUp Delete ArrowDown l O R G Enter")
    expect(page.locator("#text .tag")).to_have_attribute("data-label", "ORG")
    accept(page)
    assert gold(out) == {first: [(" ".join(words[:2]), "ORG")], second: []}
    expect(page.locator("#number")).to_have_text("Passage 3")
    press(page, "[")
    expect(page.locator("#hint")).to_contain_text("says nothing of ORG")

    # Undoing a change of an answer brings back the answer before it.
    accept(page, "u")
    assert [label for _, label in gold(out)[first]] == ["PER"]
    press(page, "f")
    expect(page.locator("#command")).to_have_text("the train command")
    press(page, "Shift+Tab Enter")
    expect(page.get_by_text("The server has stopped")).to_be_visible()
    assert session.finished.is_set()


def test_offsets_survive_emoji_chinese_and_right_to_left_text(start, visit, out):
    texts = ["👩‍👩‍👧 𠮷田 和王小明\r\n在北京 🇵🇹 读书", "😀 זרה נסעה אל ירושלים עם Chloe"]
    page = visit(start(texts, lang="xx"))
    for number in (1, 2):
        expect(page.locator("#number")).to_have_text(f"Passage {number}")
        if "北京" in page.locator("#text").text_content():
            press(page, "ArrowRight 2 ArrowRight Shift+ArrowRight 1")
            drag(page, "北京")
        else:
            press(page, "ArrowLeft ArrowLeft 1")
            drag(page, "רושל", right_to_left=True)
        accept(page, "2 Enter")
    expected = {
        texts[0]: [("👩‍👩‍👧", "LOC"), ("𠮷田", "PER"), ("北京", "LOC")],
        texts[1]: [("זרה", "PER"), ("ירושלים", "LOC")],
    }
    assert gold(out, "xx") == expected
    expect(page.locator("#empty")).to_be_visible()
    press(page, "[")
    last = expected[lines(out)[-1]["text"]]
    expect(page.locator("#text .marked")).to_have_text([words for words, _ in last])


def test_documents_and_labels_stay_text_and_fit_a_narrow_window(start, visit):
    text, label = f"<img src=x> <b>Chloe</b> &amp; {'w' * 120}", "<i>" + "L" * 70
    page = visit(start([text], labels=[label]))
    page.set_viewport_size({"width": 340, "height": 600})
    press(page, "ArrowRight 1")
    assert page.locator("#text").text_content() == text and tags(page) == [label]
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    accept(page, "Enter")
    press(page, "h")
    expect(page.locator("#results")).to_contain_text(text)
    assert page.locator("b, i, main img, dialog img").count() == 0


def test_suggestions_are_marked_and_the_unsure_ones_show_it(start, visit, out):
    page = visit(start(["Chloe flew to Oslo."], ["PER", "LOC", "DRUG"], teacher=Guesser(NAMES)))
    expect(page.locator("#model")).to_contain_text("It cannot suggest DRUG.")
    expect(page.locator("#text .marked")).to_have_text(["Chloe", "Oslo"])
    styles = "marks => marks.map(mark => getComputedStyle(mark).borderBottomStyle)"
    assert page.locator("#text .marked").evaluate_all(styles) == ["solid", "dashed"]
    assert not out.exists()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    press(page, "t")
    assert page.evaluate(background) == light


def test_a_reload_a_failed_save_and_a_second_tab_lose_nothing(start, visit, out):
    session = start(varied_texts(3))
    page, other = visit(session), visit(session)
    text = page.locator("#text").text_content()
    press(page, "ArrowRight 1")
    page.reload()
    expect(page.locator("#text .marked")).to_have_text(text.split()[0])

    out.mkdir()  # It cannot be written to.
    accept(page)
    expect(page.get_by_role("alert")).to_contain_text("This answer is not saved.")
    assert tags(page) == ["PER"]
    out.rmdir()
    # This time it is saved, but the reply is lost.
    page.route("**/api/answer", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#number")).to_have_text("Passage 2")
    assert len(lines(out)) == 1

    accept(other, "ArrowRight 2 Enter")
    expect(other.get_by_role("alert")).to_contain_text("a different answer already")
    assert gold(out) == {text: [(text.split()[0], "PER")]}
    other.get_by_role("button", name="Replace it with mine").click()
    expect(other.locator("#number")).to_have_text("Passage 2")
    assert gold(out) == {text: [(text.split()[0], "LOC")]}


def test_the_copy_of_a_corpus_shows_its_progress(visit, out, tmp_path, inline_workers, slow_copy):
    settings = Settings(
        write_corpus(tmp_path / "a.jsonl", toy.TEXTS[:3]), out, "en", preset="default"
    )
    with make_session(settings, print) as session:
        page = visit(session)
        expect(page.locator("#empty-text")).to_contain_text("3 of 3 documents are copied")
        slow_copy.set()
        expect(page.locator("#empty-title")).to_have_text("Looking for likely errors")


def test_a_corpus_is_corrected_and_searched(start, visit, out, tmp_path):
    texts = toy.TEXTS[:4]
    corpus = write_corpus(tmp_path / "corpus.jsonl", texts, wrong=texts[0])
    session = start(corpus, teacher=Guesser(NAMES))
    wait_for(session.next_passage)
    page = visit(session)
    expect(page.locator("#proposals")).to_contain_text("The model reads this as Ada Brook")
    accept(page, "m Enter")
    expect(page.get_by_text("No likely errors are left")).to_be_visible()
    press(page, "/ o s l o")
    expect(page.locator("#results button")).to_have_count(1)
    press(page, "Enter")
    expect(page.locator("#text")).to_have_text(texts[3])
    accept(page, "ArrowUp Backspace Enter")
    right = gold(write_corpus(tmp_path / "right.jsonl", texts))
    assert gold(out) == {**right, texts[3]: [("Ada Brook", "PER")]}
