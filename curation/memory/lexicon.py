"""The words that the guards know by heart. They are English, unless marked as foreign."""


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def spellings(listed: str) -> dict[str, str]:
    """From "a b, c d", each word mapped to the first of its group."""
    groups = [group.split() for group in listed.split(",")]
    return {word: group[0] for group in groups for word in group}


BE = word_set("be is are was were am been being")
ARTICLES = word_set("a an the")
PRONOUNS = word_set(
    """i me my we us our you your he him his she her it its they them their this that these those
    someone somebody something some there"""
)
POINTING = word_set("it its this that these those they their he his she her")
"""A statement that opens with one of these is about something named before it."""
GRAMMAR = (BE | ARTICLES | PRONOUNS) | word_set(
    """has have had do does did and or but also of in on at to for from by with as into onto
    via through which who whom whose where than then s"""
)
NEGATIONS = word_set(
    """not no never none nobody nothing nowhere neither nor without cannot non noone
    dont doesnt didnt isnt arent wasnt werent cant wont shouldnt hasnt havent
    nicht kein keine nie pas jamais nunca não niet geen ikke inte"""
)
FOREIGN_NEGATIONS = word_set(
    """ne keinen keinem keiner keines niemals nichts niemand ohne aucun aucune rien sans ningún
    ninguna ninguno nadie nada jamás tampoco ni nenhum nenhuma ninguém nem nessun nessuno nessuna
    niente senza nooit niets zonder aldrig aldri ej ingen inget utan uten uden ekki ei eivät älä
    ilman nigdy bez není nejsou nikdy nije nincs soha nélkül değil yok asla δεν μην όχι χωρίς ποτέ
    không chưa đừng chẳng tidak bukan jangan belum tanpa не нет ни никогда нельзя без ні немає
    ніколи لا لم لن ليس بدون نیست לא אין בלי नहीं मत बिना 안 못"""
)
FOREIGN_NUMBERS = spellings(
    """2 deux zwei dos dois duas twee два две двух 두 둘, 3 trois drei tres três tre drie три трёх
    трех 세 셋, 4 quatre vier cuatro quatro quattro четыре четырёх 네 넷, 5 cinq fünf cinco cinque
    vijf пять пяти 다섯, 6 sechs seis zes шесть шести 여섯, 7 sieben siete sete sette zeven семь
    일곱, 8 huit acht ocho oito восемь 여덟, 9 neuf neun nueve nove negen девять 아홉, 10 dix zehn
    diez dez dieci tien десять десяти, 12 douze zwölf dodici twaalf двенадцать, 15 quinze fünfzehn
    quindici пятнадцать, 20 vingt zwanzig veinte vinte venti twintig двадцать, 30 trente dreißig
    treinta trinta trenta dertig тридцать, 100 hundert cien cem cento honderd сто"""
)
"""Without the words for "one", which are also articles, and those that are English words too."""
DENIALS = word_set(
    """stop cease quit avoid lack fail refuse reject deny forbid forbidden prohibit ban unable
    disable deprecate remove cancel false hardly rarely seldom former formerly previously except
    exclude prevent instead rather"""
)
"""Words that negate without "not". One may stand for another, but not for nothing."""
NAMERS = word_set(
    """name named called codename codenamed alias username password label tag branch host hostname
    cluster namespace queue repo repository project environment flag variable command package"""
)
"""Words that a name tends to follow."""
OPENERS = word_set(
    """add always ask avoid build call check choose create deploy dislike do drink drive eat
    enjoy ensure favour favor fix follow get give hate install keep know like live love make
    must need note only own play please prefer put read remember require run send set should
    speak start store support take todo try update use user want work write done all new ok"""
)
"""Ordinary words that often open a note or are written in capitals, and so are not names."""
OPENING_VERBS = OPENERS | {f"{word}s" for word in OPENERS}
COMMANDS = word_set(
    "run runs make git docker cargo go yarn pip import imports call calls type use uses"
)
"""Words that a command or a package's name tends to follow."""
NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "dis", "de", "non", "anti")

MONTHS = spellings(
    """january jan, february feb, march mar, april apr, may, june jun, july jul, august aug,
    september sep sept, october oct, november nov, december dec"""
)
FOREIGN_MONTHS = spellings(
    """january janvier januar enero janeiro gennaio januari января,
    february février fév févr februar febrero fevereiro febbraio februari февраля,
    march mars märz marzo março maart марта, april avril abril aprile апреля,
    may mai mayo maio maggio mei мая, june juin juni junio junho giugno июня,
    july juillet juli julio julho luglio июля, august août agosto augustus августа,
    september septembre septiembre setembro settembre сентября,
    october octobre oktober octubre outubro ottobre октября,
    november novembre noviembre novembro ноября,
    december décembre dezember diciembre dezembro dicembre декабря"""
)
"""Dates only beside a day or a year."""
CALENDAR = MONTHS | spellings(
    """monday mondays mon, tuesday tuesdays tue tues, wednesday wednesdays wed,
    thursday thursdays thu thur thurs, friday fridays fri, saturday saturdays sat,
    sunday sundays sun, weekday weekdays, weekend weekends, today, tonight, yesterday, tomorrow,
    noon midday, midnight"""
)
ALSO_WORDS = word_set("may march mar sat sun wed")
"""Dates only when capitalised or beside a number."""

CONTRASTS = tuple(
    tuple(side.split() for side in line.split("|"))
    for line in """
    north northern | south southern | east eastern | west western
    northeast | northwest | southeast | southwest
    left | right
    top upper | bottom lower
    front | back rear
    inside indoor indoors internal inner | outside outdoor outdoors external outer
    inbound incoming input inlet import upload | outbound outgoing output outlet export download
    upstream | downstream
    before earlier early | after later late
    first earliest | last latest final
    previous last | next
    above over | below under
    up | down
    on | off
    to | from
    and | or
    he him his | she her
    more most higher highest high maximum max | less least fewer lower lowest low minimum min
    increase raise rise | decrease reduce fall drop
    start begin open | stop end finish close
    enable allow accept approve | disable deny block reject forbid
    add include | remove delete exclude
    pass succeed success win | fail failure lose
    true yes | false
    always | usually often | sometimes occasionally
    all every | most | some | few
    must required mandatory | may optional
    public | private
    read | write
    primary | secondary replica
    production prod | staging | development dev | test
    alpha | beta | gamma | delta
    old | new
    buy | sell
    like love | hate
    second | minute | hour hourly | day daily | week weekly | month monthly | quarter quarterly \
        | year yearly annual annually
    morning | afternoon | evening | night nightly
    spring | summer | autumn | winter
    once single | twice double | triple
    dozens | hundreds | thousands | millions | billions
    red | orange | yellow | green | blue | purple | pink | brown | black | white | grey gray
    """.strip().splitlines()
)
"""Each line's sides exclude each other, yet look alike to an embedding."""

IRREGULAR = spellings(
    """child children, man men, woman women, person people, begin began begun, bite bitten,
    break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    feed fed, find found, freeze froze frozen, give gave given, hide hid hidden, hold held,
    keep kept, know knew known, lead led, lose lost, make made, pay paid, ride rode ridden,
    run ran, see seen, sell sold, send sent, show shown, take took taken, teach taught,
    tell told, throw threw thrown, wear wore worn, win won, write wrote written"""
)
