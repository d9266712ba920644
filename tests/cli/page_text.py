"""usage: page_text.py PAGE [REPORT]

Prints a page's text, a row or paragraph a line, with tabs between cells. Fails on loads, dead
links, and any script but the one that the page's policy names. Given the text of a report, prints
instead the lines of it that the page lacks, and fails if there are any.
"""
import base64
import hashlib
import re
import sys
from collections import Counter
from html.parser import HTMLParser

LINES = set("br dd div dl dt h1 h2 h3 p pre summary text title tr".split())
ELEMENTS = LINES | set("""a b code details g html meta nav noscript path polyline rect small span
                          style svg table td th""".split())
# Plots of characters, which the page draws instead.
DRAWING = re.compile(r"^  \|.*\|$|^ *([\d.]+%)? ?\||^ +\+-|^Miss ratio of|^ +(\d+[KMG]? +){3,}\S+$")
# The page words these in its own way, with the same figures.
HEADING = re.compile(r"^Phases of |share of +measured$")


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.ids, self.links, self.text = set(), set(), ""

    def handle_starttag(self, tag, attrs):
        assert tag in ELEMENTS, tag
        self.text += "\t" if tag in ("td", "th", "dd") else "\n" if tag in LINES else ""
        for name, value in attrs:
            assert not name.startswith("on") and name != "src", name
            if name == "id":
                self.ids.add("#" + value)
            if name == "href":
                self.links.add(value)

    def handle_data(self, data):
        self.text += data


def words(line):
    return Counter(word.rstrip(".") for word in re.findall(r"-?\w[\w.%+/-]*", line.lower()))


def lines_not_told(report, page_lines):
    told = [words(line) for line in page_lines]
    for line in report.splitlines():
        said = words(re.sub(r"^(hwsamp: |Top-down: )", "", line))
        if HEADING.search(line):
            said = Counter(word for word in said if re.search(r"\d", word))
        if not DRAWING.search(line) and not any(said <= candidate for candidate in told):
            yield line


with open(sys.argv[1], encoding="utf-8") as file:
    html = file.read()
assert "url(" not in html and "@import" not in html and "\x1b" not in html
for script in re.findall(r"<script>(.*?)</script>", html, re.S):
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"; script-src 'sha256-{digest}'\"" in html and "class='flame" in html
    html = html.replace(f"<script>{script}</script>", "", 1)
page = Page()
page.feed(html)
assert page.links <= page.ids, page.links - page.ids
lines = [line.strip() for line in page.text.splitlines() if line.strip()]
if len(sys.argv) == 2:
    print(*lines, sep="\n")
else:
    with open(sys.argv[2], encoding="utf-8") as file:
        report = file.read()
    assert "Samples" in report, report
    sys.exit("\n".join(f"not on the page: {line}" for line in lines_not_told(report, lines)) or 0)
