"""Every built page, loaded in Chromium."""

import base64
import functools
import io
import json
import re
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin

import numpy as np
import pytest
import yaml
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from publishing.launching import get_site_url

pytestmark = pytest.mark.site
ROOT = Path(__file__).parents[2]
PAGE_NAMES = re.findall(r"(?:root|file): (\S+)", (ROOT / "book/_toc.yml").read_text())
CHAPTER_NAMES = [name for name in PAGE_NAMES if (ROOT / f"book/{name}.ipynb").exists()]
REPOSITORY_URL = yaml.safe_load((ROOT / "_config.yml").read_text())["repository"]["url"]
# The page's prose, with its code and its typeset maths removed.
GET_PROSE_SCRIPT = """() => {
    const copy = document.querySelector("article").cloneNode(true);
    copy.querySelectorAll("pre, code, mjx-container, script, style")
        .forEach(element => element.remove());
    return copy.textContent;
}"""
# For each text node in an output, its colour and the nearest background, as RGB.
GET_TEXT_COLOURS_SCRIPT = """() =>
    [...document.querySelectorAll(".cell_output *, article td, article td code")]
    .filter(element => [...element.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
    .map(element => {
        const parseColour = colour => colour.match(/[\\d.]+/g).map(Number);
        let ancestor = element;
        while ((parseColour(getComputedStyle(ancestor).backgroundColor)[3] ?? 1) < 0.5)
            ancestor = ancestor.parentElement;
        return [getComputedStyle(element).color, getComputedStyle(ancestor).backgroundColor]
            .map(colour => parseColour(colour).slice(0, 3));
    })"""


@pytest.fixture
def open_page(browser, site_url):
    """Open a page. Teardown asserts that it logged no error and made no external request."""
    context, errors = browser.new_context(viewport={"width": 1280, "height": 900}), []
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    context.route(
        lambda url: not url.startswith(site_url),
        lambda route: (errors.append(route.request.url), route.abort()),
    )

    def open_page(name, theme="light"):
        page.emulate_media(color_scheme=theme)
        page.goto(f"{site_url}{name}.html")
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield open_page
    context.close()
    assert errors == []


def compute_contrast_ratio(first, second):
    """Return the WCAG contrast ratio of two colours, from 1 to 21."""
    rgb = np.array([first, second]) / 255
    linear_rgb = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    luminance = linear_rgb @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminance.max(axis=0) / luminance.min(axis=0)


def decode_greyscale(png):
    return np.array(Image.open(io.BytesIO(png)).convert("L"), dtype=float)


@functools.cache
def parse_html(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_is_within_size_limit(build_directory, name):
    assert (build_directory / f"{name}.html").stat().st_size <= 3e6


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_links_and_anchors_resolve(build_directory, name):
    path = build_directory / f"{name}.html"
    for link in parse_html(path).select("a[href]"):
        url, anchor = urldefrag(urljoin(path.as_uri(), link["href"]))
        if url.startswith("file://"):
            target = Path(unquote(url.removeprefix("file://")))
            assert target.is_relative_to(build_directory) and target.is_file(), link["href"]
            assert not anchor or anchor in get_element_ids(target), link["href"]


@functools.cache
def get_element_ids(path):
    return {element["id"] for element in parse_html(path).select("[id]")}


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_works_in_light_theme(open_page, name):
    page = open_page(name)  # typesetting is slow, so the checks share one page load
    assert_legible(page, "light")
    assert_markup_is_rendered(page)
    assert_media_load(page)
    assert_sliders_select_frames(page)
    assert_solutions_expand(page)
    assert_no_overflow_on_phone(page)


def assert_markup_is_rendered(page):
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.locator("mjx-mtext[style*=red]").count() == 0  # an unknown command
    assert (
        re.findall(r"\$.*|```.*|\\[a-z(].*|\]\(.*|\*\*.+\*\*", page.evaluate(GET_PROSE_SCRIPT))
        == []
    )


def assert_media_load(page):
    images = page.eval_on_selector_all(
        "article img", "elements => elements.map(element => [element.alt, element.naturalWidth])"
    )
    assert all(len(alt.split()) > 3 and width for alt, width in images)
    page.wait_for_function(
        "[...document.querySelectorAll('audio')].every(element => element.duration > 0.5)"
    )


def assert_sliders_select_frames(page):
    for slider in page.locator(".slider").all():
        control, visible_frame = slider.locator("input"), slider.locator("img:visible")
        control.press("Home")
        for _ in range(int(control.get_attribute("max"))):
            previous_url = visible_frame.get_attribute("src")
            control.press("ArrowRight")
            assert visible_frame.get_attribute("src") != previous_url
            assert slider.locator("output").inner_text() == visible_frame.get_attribute(
                "data-value"
            )


def assert_solutions_expand(page):
    solutions = page.locator(".solution").all()
    assert len(solutions) == page.locator(".exercise").count()
    for solution in solutions:
        assert (collapsed_height := solution.bounding_box()["height"]) < 80
        solution.locator(".admonition-title").click()
        expect(solution.locator(".cell_output").last).to_be_visible()
        assert solution.bounding_box()["height"] > collapsed_height


def assert_no_overflow_on_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate(
        "document.querySelectorAll('article details').forEach(element => element.open = true)"
    )
    page.wait_for_function("document.documentElement.scrollWidth <= 390", timeout=3000)


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_is_legible_in_dark_theme(open_page, name):
    assert_legible(open_page(name, "dark"), "dark")


def assert_legible(page, theme):
    expect(page.locator("html")).to_have_attribute("data-theme", theme)
    if colours := page.evaluate(GET_TEXT_COLOURS_SCRIPT):
        assert compute_contrast_ratio(*np.swapaxes(colours, 0, 1)).min() >= 4.5
    for figure in page.locator("article img:visible").all()[:1]:
        pixels = decode_greyscale(figure.screenshot())  # dark on light, in either theme
        assert np.percentile(pixels, 90) > 200 and pixels.min() < 80
    for url in page.eval_on_selector_all(
        ".cell_output img", "elements => elements.map(element => element.src)"
    ):
        image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        assert not image.has_transparency_data


def test_timeline_click_seeks_and_plays(open_page):
    timeline = open_page("start/who_spoke_when").locator(".timeline").first
    timeline.locator(".timeline-track").click()  # the centre of a two-minute track
    audio = timeline.locator("audio").element_handle()
    timeline.page.wait_for_function(
        "element => !element.paused && element.currentTime > 55", arg=audio
    )


def test_search_finds_nap(open_page):
    page = open_page("index")
    page.locator(".search-button__button:visible").first.click()
    page.keyboard.type("NAP\n")
    page.locator("#search-results a", has_text="NAP and fNAP").first.click()
    expect(page.locator("article h1")).to_contain_text("NAP and fNAP")


def test_navigation_menu_opens_on_phone(open_page):
    page = open_page("index")
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav a", has_text="Supervectors").click()
    expect(page.locator("article h1")).to_contain_text("Supervectors")


@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_launch_buttons_and_download_use_repository_url(build_directory, name):
    links = {
        link["href"] for link in parse_html(build_directory / f"{name}.html").select("a[href]")
    }
    project = REPOSITORY_URL.removeprefix("https://github.com/")
    assert links >= {
        f"https://mybinder.org/v2/gh/{project}/main?urlpath=lab/tree/book/{name}.ipynb",
        f"https://colab.research.google.com/github/{project}/blob/colab/{name}.ipynb",
        f"../_sources/{name}.ipynb",
    }
    cells = json.loads((build_directory / f"_sources/{name}.ipynb").read_bytes())["cells"]
    assert all(REPOSITORY_URL in "".join(cell["source"]) for cell in cells[:2])
    text = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    published_url = get_site_url(REPOSITORY_URL)
    for link in re.findall(r"\]\((.*?)\)", text):
        assert link.startswith("https://")
        if link.startswith(published_url):
            page, _, anchor = link.removeprefix(published_url).partition("#")
            assert (build_directory / page).exists() and (
                not anchor or anchor in get_element_ids(build_directory / page)
            )
