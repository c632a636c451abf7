"""Debian's Chromium, headless, as a phone."""

from contextlib import contextmanager

from helpers.panel import PASSWORD
from helpers.system import find_program
from playwright.sync_api import expect, sync_playwright

PHONE = {"viewport": {"width": 390, "height": 844}, "ignore_https_errors": True, "locale": "en"}
expect.set_options(timeout=40_000)


@contextmanager
def chromium(sound=None, video=None):
    """Yields a function that opens a page on a fresh device. A WAV file and an MJPEG file play as its inputs."""
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--ignore-certificate-errors"]
    flags += [f"--use-file-for-fake-audio-capture={sound}%noloop"] * bool(sound)
    flags += [f"--use-file-for-fake-video-capture={video}"] * bool(video)
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=flags)

        def open_page(address, **device):
            page = browser.new_context(**PHONE | device).new_page()
            page.set_default_timeout(40_000)
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
            page.on("websocket", lambda link: errors.append(link.url))
            page.on(
                "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else errors.append(dialog.message)
            )
            page.goto(address)
            return page

        yield open_page
    assert errors == []


def press(page, name):
    scope = page.locator("dialog").last if page.locator("dialog").count() else page
    scope.get_by_role("button", name=name, exact=True).click()


def fill(page, **values):
    for name, value in values.items():
        page.locator(f"[name={name}]").last.fill(value)


def sign_in(page):
    fill(page, password=PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator(".state")).to_be_visible()
    return page
