"""What the dashboard's tests share."""

import html
import re

MARKUP = '"><i id=planted>&amp;'
NOTE = f"🙂 {MARKUP} New rash.\n<script>document.title = 'ran'</script> Denies nausea. <img src=/planted>"
SECTIONS = "signals alerts review review/signals cases patients network models strata disparities quality"
PAGES = ["/", *(f"/{section}" for section in SECTIONS.split())]


def links(page):
    return [html.unescape(address) for address in re.findall(r'href="(/[^"#]*)', page.text)]


def words(page):
    """The page's text, with single spaces."""
    content = page.text.partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", content)).split())


def walk(client):
    """Each page that links lead to, once for each shape of address."""
    waiting, seen = list(PAGES), set()
    while waiting:
        address = waiting.pop(0)
        if (shape := re.sub(r"-?\d+", "0", address)) not in seen:
            seen.add(shape)
            page = client.get(address)
            yield address, page
            # Filters combine without end, so only plain pages lead on.
            waiting += [] if "?" in address else links(page)
