"""The teaching page in a real Chromium."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import served
from everlearn import Model

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=60_000)


@contextmanager
def opened(url, width=1100):
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, faults, asked = browser.new_page(viewport={"width": width, "height": 700}), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not faults and all(a.removeprefix("blob:").startswith(url) for a in asked)


def add_class(page, label):
    page.get_by_label("Name of a new class").fill(label)
    page.keyboard.press("Enter")
    return page.get_by_role("group", name=label, exact=True)


def forget(page, card):
    card.get_by_role("button", name="Forget").click()
    page.get_by_role("button", name="Keep it").click()
    card.get_by_role("button", name="Forget").click()
    page.get_by_role("button", name="Forget it").click()
    expect(card).to_have_count(0)


@pytest.mark.real_data
def test_pictures_and_the_webcam(model, data_folder):
    folders = sorted((data_folder / "photos/train").iterdir())
    first, second = folders[0].name, folders[-1].name
    with served(model) as server, opened(server.url) as page:
        expect(page.get_by_text("No classes yet")).to_be_visible()
        for folder in (folders[0], folders[-1]):
            card = add_class(page, folder.name)
            card.locator("input").set_input_files(sorted(folder.iterdir())[::4])
            expect(card).to_contain_text("8 examples")
        verdict = page.locator("#verdict")
        page.locator("#ask-file").set_input_files(
            min((data_folder / "photos/test" / first).iterdir())
        )
        expect(verdict).to_have_text(first)
        page.get_by_label(f"It is this: {second}").click()
        expect(verdict).to_have_text(second)
        forget(page, card)
        expect(page.locator("#guesses")).not_to_contain_text(second)

        page.get_by_role("button", name="Start webcam").click()
        expect(verdict).to_contain_text("Unknown")
        card = add_class(page, "desk")
        card.get_by_role("button", name="Hold to record").focus()
        page.keyboard.down("Space")
        expect(card).to_contain_text(re.compile(r"\d\d examples"))
        page.keyboard.up("Space")
        expect(verdict).to_have_text("desk")

        page.locator("#ask-file").set_input_files(
            {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"no"}
        )
        expect(page.get_by_role("alert")).to_contain_text("picture")
    assert Model.load(model).classes == sorted([first, "desk"])


def test_texts_on_a_phone_with_a_token(model, tiny_encoders):
    markup = "<img src=x onerror=alert(1)>"
    arguments = "--encoder", tiny_encoders / "texts", "--token", "sesame"
    with served(model, *arguments) as server, opened(server.url, width=360) as page:
        page.get_by_label("Token", exact=True).fill("sesame")
        page.keyboard.press("Enter")
        for label, examples in (("sleepy", "zzz\nzzzz"), (markup, "a a a\na a")):
            card = add_class(page, label)
            page.keyboard.insert_text(examples)
            page.keyboard.press("Tab"), page.keyboard.press("Enter")
            expect(card).to_contain_text("2 examples")
        page.get_by_label("An input to classify").fill("a a a")
        expect(page.locator("#verdict")).to_have_text(markup)
        expect(page.locator("img[src=x]")).to_have_count(0)
        page.get_by_label("It is this: sleepy").click()
        expect(page.locator("#verdict")).to_have_text("sleepy")
        forget(page, card)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download model").click()
        assert Model.load(download.value.path()).classes == ["sleepy"]
