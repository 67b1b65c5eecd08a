"""A small chart on the unit square, as inline SVG."""

from collections.abc import Sequence
from html import escape

_SIZE, _LEFT, _TOP = 260, 48, 14

Point = tuple[float, float, str]  # x, y and a caption


def chart(points: Sequence[Point], x_title: str, y_title: str, diagonal: bool = False) -> str:
    def place(x: float, y: float) -> tuple[float, float]:
        return round(_LEFT + x * _SIZE, 1), round(_TOP + (1 - y) * _SIZE, 1)

    def line(style: str, *ends: tuple[float, float]) -> str:
        return f'<polyline class="{style}" points="{" ".join("{},{}".format(*place(*end)) for end in ends)}"/>'

    def text(x: float, y: float, words: str, more: str = "") -> str:
        return '<text x="{}" y="{}" {}>{}</text>'.format(*place(x, y), more, escape(words))

    parts = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts += [line("grid", (tick, 0), (tick, 1)), line("grid", (0, tick), (1, tick))]
        parts += [text(tick, -0.065, f"{tick:g}"), text(-0.065, tick - 0.015, f"{tick:g}")]
    parts += [line("ideal", (0, 0), (1, 1))] * diagonal + [line("curve", *((x, y) for x, y, _ in points))]
    for x, y, caption in points:
        parts.append('<circle cx="{}" cy="{}" r="3.5"/>'.format(*place(x, y)))
        parts += [text(x - 0.11 if x > 0.25 else x + 0.11, y - 0.05, caption, 'class="caption"')] * bool(caption)
    parts += [
        text(0.5, -0.14, x_title),
        text(-0.14, 0.5, y_title, 'transform="rotate(-90 {} {})"'.format(*place(-0.14, 0.5))),
    ]
    label = escape(f"{y_title}, against {x_title}")
    return f'<svg viewBox="0 0 325 320" role="img" aria-label="{label}">{"".join(parts)}</svg>'
