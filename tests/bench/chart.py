"""A bar chart of times, as SVG. It brings its own background, so it reads the same on a light or a dark page."""
from xml.sax.saxutils import escape

WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, LINE = 680, 16, 230, 380, 22
STYLE = """
  text { font: 13px system-ui, sans-serif; fill: #1f2328 } .strong { font-weight: 600 }
  rect { fill: #9aa4af } rect.strong { fill: #1f6feb } .paper { fill: #fff }
  @media (prefers-color-scheme: dark) { text { fill: #e6edf3 } rect { fill: #6e7681 } .paper { fill: #0d1117 } }
"""


def bar_chart(title: str, groups: dict[str, dict[str, float]], highlighted: str) -> str:
    """All groups share one scale."""
    scale = LONGEST_BAR / max(seconds for times in groups.values() for seconds in times.values())
    y = MARGIN + 12
    marks = [f'<text x="{MARGIN}" y="{y}">{escape(title)}</text>']
    for heading, times in groups.items():
        y += LINE + 10
        marks.append(f'<text x="{MARGIN}" y="{y}" class="strong">{escape(heading)}</text>')
        for name, seconds in sorted(times.items(), key=lambda time: time[1]):
            y += LINE
            length, kind = seconds * scale, ' class="strong"' if name == highlighted else ""
            marks.append(f'<text x="{BARS_LEFT - 8}" y="{y}" text-anchor="end"{kind}>{escape(name)}</text>'
                         f'<rect x="{BARS_LEFT}" y="{y - 12}" width="{length:.1f}" height="15" rx="2"{kind}/>'
                         f'<text x="{BARS_LEFT + length + 6:.1f}" y="{y}"{kind}>{seconds:.1f} s</text>')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
                      f'viewBox="0 0 {WIDTH} {y + MARGIN}" role="img">', f"<title>{escape(title)}</title>",
                      f"<style>{STYLE}</style>", '<rect class="paper" width="100%" height="100%" rx="6"/>',
                      *marks, "</svg>\n"])
