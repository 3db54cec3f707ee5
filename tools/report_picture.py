"""Draws the README's picture of a real report.

Usage: python3 tools/report_picture.py CRDVET > docs/report.svg
"""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ARGUMENTS = ["check", "testdata/crds/broken.yaml"]

COLUMN_WIDTH = 8.4
LINE_HEIGHT = 17
MARGIN = 16
BACKGROUND = "#161b22"
FOREGROUND = "#e6edf3"
# By the number with which a terminal is asked for each.
COLOURS = {"2": "#8b949e", "31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "36": "#79c0ff"}
BOLD = "1"
ESCAPE = re.compile(r"\x1b\[([0-9;]*)m")


def report(binary: str) -> list[str]:
    environment = {"CLICOLOR_FORCE": "1", "PATH": os.environ["PATH"]}
    command = [str(Path(binary).resolve()), *ARGUMENTS]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8", check=False)
    if run.returncode != 1:
        sys.exit(f"the example must fail with status 1, but gave {run.returncode}: {run.stderr}")
    return [f"$ crdvet {' '.join(ARGUMENTS)}", *run.stdout.splitlines()]


def draw_line(line: str, number: int) -> str:
    """Gives each run of one style its own position, so that columns line up in any font."""
    spans = []
    column = 0
    # Splitting gives the first text, and then each escape's codes with the text that follows it.
    parts = ["0", *ESCAPE.split(line)]
    for codes, text in zip(parts[::2], parts[1::2], strict=True):
        style = ""
        for code in codes.split(";"):
            if code in COLOURS:
                style += f' fill="{COLOURS[code]}"'
            elif code == BOLD:
                style += ' font-weight="bold"'
        indent = len(text) - len(text.lstrip())
        if text.strip():
            left = MARGIN + (column + indent) * COLUMN_WIDTH
            spans.append(f'<tspan x="{left:.1f}"{style}>{html.escape(text.strip())}</tspan>')
        column += len(text)
    return f'<text y="{MARGIN + (number + 1) * LINE_HEIGHT - 4}" xml:space="preserve">{"".join(spans)}</text>'


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lines = report(sys.argv[1])
    width = round(2 * MARGIN + max(len(ESCAPE.sub("", line)) for line in lines) * COLUMN_WIDTH)
    height = 2 * MARGIN + len(lines) * LINE_HEIGHT
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">')
    print(f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>')
    print(f'<g font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14" fill="{FOREGROUND}">')
    for number, line in enumerate(lines):
        print(draw_line(line, number))
    print("</g>\n</svg>")


if __name__ == "__main__":
    main()
