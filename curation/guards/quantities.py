"""Reading a number with its sign, bound and unit, so that "sixty minutes" equals "1 hour"."""

import re
from collections.abc import Iterable
from decimal import Decimal

from curation.memory.lexicon import spellings

_SMALL = spellings(
    """0 zero, 1 one first, 2 two second twice, 3 three third thrice, 4 four fourth, 5 five fifth,
    6 six sixth, 7 seven seventh, 8 eight eighth, 9 nine ninth, 10 ten tenth, 11 eleven eleventh,
    12 twelve twelfth dozen, 13 thirteen thirteenth, 14 fourteen fourteenth, 15 fifteen fifteenth,
    16 sixteen sixteenth, 17 seventeen seventeenth, 18 eighteen eighteenth,
    19 nineteen nineteenth, 0.5 half"""
)
_TENS = spellings(
    """20 twenty twentieth, 30 thirty thirtieth, 40 forty fortieth, 50 fifty fiftieth,
    60 sixty sixtieth, 70 seventy seventieth, 80 eighty eightieth, 90 ninety ninetieth"""
)
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_UNITS = spellings(
    """ns nanosecond, µs microsecond, ms millisecond msec, s second sec, min minute, h hour hr,
    day, week wk, month, quarter, year yr, decade, % percent pct, bit, B byte, KB kB kilobyte,
    KiB, MiB, GiB, TiB,
    MB megabyte, GB gigabyte, TB terabyte, PB petabyte, Mb megabit, Gb gigabit, mm millimetre
    millimeter, cm centimetre centimeter, m metre meter, km kilometre kilometer, mile mi, inch
    inche, ft foot feet, yard, mg milligram, µg mcg microgram, g gram, kg kilogram kilo, lb pound,
    oz ounce, ton, tonne, ml mL millilitre milliliter, l L litre liter, gallon, cup, tsp teaspoon,
    tbsp tablespoon, $ dollar USD, € euro EUR, £ GBP, ¥ yen JPY, cent, C celsius, F fahrenheit,
    K kelvin, V volt, W watt, kW kilowatt, amp ampere, Hz hertz, px pixel, mph, knot, psi, bar"""
)
_MULTIPLES = {
    unit: (Decimal(size), sizes.split()[0])
    for sizes in (
        "s 1, ns 1e-9, µs 1e-6, ms 1e-3, min 60, h 3600, day 86400, week 604800",
        "month 1, quarter 3, year 12, decade 120",
        "m 1, mm 1e-3, cm 1e-2, km 1e3",
        "g 1, µg 1e-6, mg 1e-3, kg 1e3",
        "l 1, ml 1e-3",
        "W 1, kW 1e3",
        "B 1, KB 1e3, MB 1e6, GB 1e9, TB 1e12, KiB 1024, MiB 1048576, GiB 1073741824",
    )
    for unit, size in map(str.split, sizes.split(","))
}
"""For each unit, its size in the first unit of its line."""
_PERIODS = {"hourly": "hour", "daily": "day", "weekly": "week", "yearly": "year"}
_HAN_DIGITS = dict(zip("〇零一二两兩三四五六七八九", map(int, "0012223456789"), strict=True))
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
HAN_NUMBER = f"(?!十分[^钟鐘]|万一|千万[不别要])[{''.join((*_HAN_DIGITS, *_HAN_SCALES))}]{{1,20}}"
_BOUNDS = {
    ">": ("more than", "greater than", "over", "above"),
    "<": ("less than", "fewer than", "under", "below"),
    ">=": ("≥", "at least"),
    "<=": ("≤", "at most", "up to"),
    "~": ("≈", "about", "around", "roughly", "approximately", "nearly", "almost"),
}
_BOUND = {way: sign for sign, ways in _BOUNDS.items() for way in (sign, *ways)}


def _any_of(ways: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(ways, key=len, reverse=True)))


def _word(table: Iterable[str]) -> str:
    return rf"(?ai:{_any_of(way for way in table if way.isalpha())})\b"


_BELOW_100 = rf"(?:{_word(_TENS)}(?:[- ]{_word(_SMALL)})?|{_word(_SMALL)})"
_SCALE = _word(_SCALES)
QUANTITY = rf"""
    (?:(?<![Tt]he\ )(?P<bound>(?i:{_any_of(_BOUND)}))\ ?)?
    (?P<sign>(?<![\w)%-])(?<!\d{{4}}\ )[-+±]|(?i:minus|negative)\ )?
    (?:(?:US)?(?P<currency>[$€£¥])\ ?)?
    (?: (?P<clock>\d\d?(?::\d\d)?(?=\ ?(?i:[ap]\.?m)\b)|\d\d?:\d\d(?!:?\d))
        (?:\ ?(?P<half>(?i:[ap]))\.?(?i:m)\b)?
      | (?P<digits>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|\d+(?:[.,/]\d+)*|(?<![\w.])\.\d+)
        (?:st|nd|rd|th)?(?:\ (?P<scale>{_SCALE}))?
      | (?P<once>[Oo]nce(?=\ (?:an?|per|every|each|daily|weekly)\b|\.?$))
      | (?P<spelled>(?:{_BELOW_100}|{_SCALE})(?:\ {_SCALE}(?:\ (?:and\ )?{_BELOW_100})?)*)
    )
    (?P<plus>\+)?
    (?:\ ?(?:°|degrees?\b))?
    (?: (?:[- ]?(?P<unit>%|[$€£¥]|(?i:{_any_of(_UNITS)})s?\b))
      | (?P<suffix>[A-Za-z]{{1,4}}\b)
    )?
"""


def quantity_key(found: re.Match[str]) -> str:
    """One spelling for a match of QUANTITY."""
    bound = ">=" if found["plus"] else _BOUND.get((found["bound"] or "").lower(), "")
    sign = found["sign"] or ""
    unit = _unit(found["unit"] or found["suffix"] or "") + (found["currency"] or "")
    return f"{bound}{'-' if len(sign) > 1 else sign}{_measure(_value(found), unit)}"


def one_of(word: str) -> str | None:
    """The key of the quantity that a bare unit implies, as in "an hour" or "hourly"."""
    unit = _unit(_PERIODS.get(word, word))
    return _measure("1", unit) if len(word) > 2 and unit in _MULTIPLES else None


def han_key(numerals: str) -> str:
    """Chinese or Japanese numerals in digits."""
    total = group = digits = 0
    for numeral in numerals:
        scale = _HAN_SCALES.get(numeral)
        if scale is None:
            digits = digits * 10 + _HAN_DIGITS[numeral]
        elif scale < 10**4:
            group, digits = group + (digits or 1) * scale, 0
        else:
            total, group, digits = total + (group + digits or 1) * scale, 0, 0
    return str(total + group + digits)


def _measure(value: str, unit: str) -> str:
    if unit and re.fullmatch(r"\d{0,12}\.?\d{1,9}", value):
        size, unit = (
            (Decimal(1000), "") if unit == "k" else _MULTIPLES.get(unit, (Decimal(1), unit))
        )
        value = f"{(Decimal(value) * size).normalize():f}"
    return f"{value} {unit}".strip()


def _value(found: re.Match[str]) -> str:
    if found["clock"]:
        hours, _, minutes = found["clock"].partition(":")
        hour = int(hours)
        if found["half"]:
            hour = hour % 12 + (12 if found["half"] in "pP" else 0)
        return f"{hour}:{minutes or '00'}"
    if found["once"]:
        return "1"
    if found["spelled"]:
        return _spelled(found["spelled"].lower())
    # Digits stay as written: version 1.10 is not 1.1, and 007 is not 7.
    digits = re.sub(r",(?=\d{3}(?!\d))", "", found["digits"])
    if not found["scale"]:
        return digits
    scale = found["scale"].lower()
    if re.fullmatch(r"\d{0,12}\.?\d{1,12}", digits):
        return f"{(Decimal(digits) * _SCALES[scale]).normalize():f}"
    return f"{digits} {scale}"


def _spelled(text: str) -> str:
    total = group = Decimal(0)
    for word in re.split("[- ]", text):
        if word == "hundred":
            group = (group or 1) * Decimal(100)
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], Decimal(0)
        elif word != "and":
            group += Decimal(_SMALL.get(word) or _TENS[word])
    return f"{(total + group).normalize():f}"


def _unit(text: str) -> str:
    # Case tells short units apart: MB and Mb, m and M.
    if len(text) > 2:
        text = text.lower() if text.lower().removesuffix("s") in _UNITS else text
    return _UNITS.get(text) or _UNITS.get(text.removesuffix("s"), text)
