"""Checks that every relative link and #anchor in the tracked Markdown files leads somewhere.

Usage: links.py    Prints each broken link as FILE:LINE, and exits 1 if there is one.
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

REPO = Path(__file__).resolve().parent.parent

FENCE = re.compile(r"\s*(`{3,}|~{3,})")
CODE_SPAN = re.compile(r"(`+).+?\1")
HEADING = re.compile(r"#{1,6}\s+(.*?)[\s#]*$")
# The target of `[text](target "title")`, or of a definition such as `[name]: target`.
LINK = re.compile(r"(?:\]\(|^ {0,3}\[[^\]^]+\]:)\s*(<[^>]*>|[^\s)]+)")
LINK_WITH_TEXT = re.compile(r"\[([^\]]*)\]\([^)]*\)")


def prose_lines(page: Path) -> Iterator[tuple[int, str]]:
    """Yields each line outside a fenced code block, with its number."""
    open_fence = ""
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), start=1):
        fence = FENCE.match(line)
        if open_fence:
            if fence and fence[1].startswith(open_fence):
                open_fence = ""
        elif fence:
            open_fence = fence[1]
        else:
            yield number, line


def anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub gives a page's headings. A repeated one gets -1, -2 and so on."""
    seen: Counter[str] = Counter()
    found: set[str] = set()
    for _, line in prose_lines(page):
        if heading := HEADING.match(line):
            title = LINK_WITH_TEXT.sub(r"\1", heading[1])
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def fault(page: Path, link: str, tracked: set[Path]) -> str | None:
    """Says what is wrong with a link. Links to other sites are not followed."""
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return None
    start = REPO if url.path.startswith("/") else page.parent
    target = (start / unquote(url.path).lstrip("/")).resolve() if url.path else page
    if target not in tracked:
        return "no such tracked file"
    if url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target):
        return "no such heading"
    return None


def main() -> int:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=REPO, check=True, stdout=subprocess.PIPE, text=True)
    files = [REPO / name for name in listing.stdout.split("\0") if name and (REPO / name).exists()]
    tracked = {*files, *(directory for file in files for directory in file.parents if directory.is_relative_to(REPO))}
    status = 0
    for page in (file for file in files if file.suffix == ".md"):
        for number, line in prose_lines(page):
            for link in LINK.findall(CODE_SPAN.sub("", line)):
                if reason := fault(page, link.strip("<>"), tracked):
                    print(f"{page.relative_to(REPO)}:{number}: {link}: {reason}", file=sys.stderr)
                    status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
