"""An evaluation as an SVG chart: each judge's two rates, as bars with their intervals."""

import re
from html import escape

from protocols.model import Json

MEASURES = {"duplicatesMerged": "Duplicates merged", "wrongMerges": "Wrong, of all merges"}

_COLOURS = {"duplicatesMerged": "#2b7bba", "wrongMerges": "#c8502e"}
_NAMES, _BAR, _FIGURES, _ROW, _TOP = 270, 200, 150, 26, 44
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def judges(scores: Json) -> list[tuple[str, Json]]:
    """The rows of every table and chart, with the whole jury last."""
    jurors = scores["jurors"].items()
    return [
        *((f"{name} alone", figures["alone"]) for name, figures in jurors),
        *((f"{name} with guards", figures["withGuards"]) for name, figures in jurors),
        ("First ballots", scores["firstVote"]),
        ("The vote alone", scores["vote"]),
        ("The vote with guards", scores["voteWithGuards"]),
    ]


def in_words(rate: Json) -> str:
    return f"{rate['rate']:.1%} ({rate['count']} of {rate['of']})" if rate["of"] else "none"


def svg_chart(scores: Json) -> str:
    rows = judges(scores)
    width, height = _NAMES + len(MEASURES) * (_BAR + _FIGURES), _TOP + (len(rows) + 1) * _ROW
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" role="img">',
        "<title>Duplicates merged and wrong merges, for each judge</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(10, height - 10, f"{scores['pairs']} pairs. Lines are 95% Wilson intervals."),
    ]
    for row, (name, _) in enumerate(rows):
        shown = name if len(name) <= 36 else f"…{name[-35:]}"
        parts.append(_text(10, _TOP + row * _ROW + 12, shown))
    for column, (measure, title) in enumerate(MEASURES.items()):
        x = _NAMES + column * (_BAR + _FIGURES)
        parts.append(_text(x, _TOP - 16, f"{title}, 0 to 100%"))
        for row, (_, figures) in enumerate(rows):
            parts += _bar(x, _TOP + row * _ROW, figures[measure], _COLOURS[measure])
    return "\n".join([*parts, "</svg>\n"])


def _bar(x: int, y: int, rate: Json, colour: str) -> list[str]:
    parts = [
        f'<rect x="{x}" y="{y}" width="{_BAR}" height="16" fill="#eee"/>',
        _text(x + _BAR + 8, y + 12, in_words(rate)),
    ]
    if rate["of"]:
        low, high = (x + rate[end] * _BAR for end in ("low", "high"))
        parts += [
            f'<rect x="{x}" y="{y}" width="{rate["rate"] * _BAR:.1f}" height="16" '
            f'fill="{colour}"/>',
            f'<path d="M{low:.1f} {y + 4}v8m0 -4H{high:.1f}m0 -4v8" stroke="black" fill="none"/>',
        ]
    return parts


def _text(x: int, y: int, words: str) -> str:
    return f'<text x="{x}" y="{y}">{escape(_NOT_XML.sub(" ", words))}</text>'
