"""The dashboard in Chromium, against a real server."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.scored_cases import DRUG
from tests.sequela.server.dashboard.support import NOTE, PAGES
from tests.server_process import OWNER_TOKEN, ServerProcess

pytestmark = pytest.mark.slow

TABLET = {"width": 768, "height": 1024}


@contextmanager
def signed_in(target):
    """A tab, which must end with no request to another origin and no complaint from the content policy."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    requested, complaints = [], []
    with ServerProcess(target) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            base_url=server.url, viewport=TABLET
        )
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto("/")
        page.get_by_label("Your token").fill(OWNER_TOKEN)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Overview").wait_for()
        yield page
    assert [url for url in requested if not url.startswith(f"{server.url}/") or "planted" in url] == []
    assert complaints == []


def percent(cell):
    return int(cell.strip("<>%\n "))


@pytest.mark.parametrize("copy_scored", ["duckdb"], indirect=True)
def test_a_pharmacist_filters_reviews_and_sees_the_belief_move(scored):
    with signed_in(scored) as page:
        for address in PAGES:
            page.goto(address)
            assert "not a medical device" in page.inner_text("footer")
            assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], address

        page.get_by_role("link", name="Signals", exact=True).click()
        page.get_by_label("Not on the leaflet").check()
        with page.expect_navigation():
            page.get_by_role("button", name="Show").click()
        assert page.locator("td a").count() == page.locator("td .tag.new").count() > 0

        page.goto("/review?order=doubt")
        with page.expect_navigation():
            page.get_by_role("link", name="Start with the first").click()
        judged = page.url.partition("?")[0]
        page.get_by_label("Ruled out").focus()
        with page.expect_navigation():
            # Up from the first choice is the last, Certain. Then past the weight and reasons to the button.
            for key in ("ArrowUp", "Tab", "Tab", "Tab", "Enter"):
                page.keyboard.press(key)
        before, after = (
            percent(page.get_by_role("row", name=name).first.locator("td").nth(1).inner_text())
            for name in ("Before", "After")
        )
        assert after > before
        assert f"(belief {after}%" in page.inner_text(".sentences")

        page.reload()
        assert page.locator("#opinion article").count() == 1
        with page.expect_navigation():
            page.get_by_role("link", name="Next case").click()
        assert "/cases/" in page.url
        assert not page.url.startswith(judged)


@pytest.mark.parametrize("target", ["duckdb"], indirect=True)
def test_markup_in_a_note_stays_text(marked_up):
    with signed_in(marked_up) as page:
        for address in ("/patients/1", f"/cases/1/{DRUG}"):
            page.goto(address)
            assert page.locator(".note p").text_content() == NOTE
            assert page.locator(".note mark.condition").all_text_contents() == ["rash"]
            assert page.locator(".note mark[data-doubt=denied]").all_text_contents() == ["nausea"]
            assert page.locator("script, img, #planted").count() == 0
