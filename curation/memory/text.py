"""When two statements count as the same text."""

import re
import unicodedata
from functools import lru_cache

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
# Spacing is content in quotations and code, and in the indentation of several lines.
_SPACING = re.compile(r"""(`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w))|[^\S\n]+""")
_FULL_STOP = re.compile(r"""(?<=[\w)\]"'”’%`])\.$""")
_FIRST_WORD = re.compile(r"(?:[^\W\d_]{2,}|A(?= [a-z]))(?=,? [^\W\d_]|,? \d|$)")
_EMPHASIS = re.compile(
    r"""`[^`]*`
      | (?<![\w*/.\\]) (?P<stars>\*{1,3}) (?P<starred>(?![\s*/]|\.\w)(?s:.){1,400}?)
        (?<![\s*/]) (?P=stars) (?![\w*/]|\.\w)
      | (?<![\w/.]) (?P<lines>__(?=\w+\ )|_) (?P<lined>[^\W_][^_`]{0,400})
        (?<!\s) (?P=lines) (?!\w|\.\w)""",
    re.VERBOSE,
)


@lru_cache(maxsize=1 << 15)
def normalise(text: str) -> str:
    """The form in which equal texts are merged by rule, with no jury.

    It evens out only Unicode composition, spacing, a final full stop and the capital that opens
    a sentence. Compatibility forms stay apart, since folding them turns 10² into 102.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    first, *rest = text.strip().replace("\r\n", "\n").split("\n")
    first = _SPACING.sub(lambda found: found[1] or " ", first)
    text = _FULL_STOP.sub("", "\n".join(line.rstrip() for line in (first, *rest)))
    word = _FIRST_WORD.match(text)
    if word and word[0].istitle():
        return text[0].lower() + text[1:]
    return text


def without_emphasis(text: str) -> str:
    """The text without Markdown's bold and italics. Code, `*.py` and `__init__` are left alone."""
    for _ in range(2):  # Italics may sit inside bold.
        text = _EMPHASIS.sub(lambda found: found["starred"] or found["lined"] or found[0], text)
    return text
