"""Over generated documents: a change alters nothing else, and undo is exact."""

from collections import Counter
from itertools import count

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from curation.memory.changes import Add, Retire, Rewrite
from curation.memory.snapshot import Statement
from curation.stores.markdown.planner import is_label
from curation.stores.store import Stale
from tests.stores.memories import MarkdownMemory

AWKWARD = [
    *("Plain words", "# not a heading", "- not an item", "1. not a step", "> not a quotation"),
    *("```", "---", "===", "<!-- not a comment", "<div>", "[a]: not-a-definition", "| a | b |"),
    *("    not code", "two\nlines", "**Bold alone**", "Ends in a colon:", "Ünïcödé 記憶"),
]
FIXED = [
    *(["```sh", "- make", "", "# all", "```"], ["| a | b |", "|---|---|", "| 1 | 2 |"]),
    *(["<!-- a", "comment -->"], ["---"], ["[ref]: https://example.org"], ["    code"]),
]


@st.composite
def documents(draw):
    serial = count()

    def words():
        shape = draw(
            st.sampled_from(["fact {}", "fact {}", "same", "fact {}:", "Label:", "[x] {}"])
        )
        wrapped = draw(st.sampled_from([[], [], ["wrapped on"], ["**Why:** reasons"]]))
        return [shape.format(next(serial)), *wrapped]

    def items(depth):
        ordered, loose, lines = draw(st.booleans()), draw(st.booleans()), []
        for number in range(1, draw(st.integers(2, 4))):
            marker = f"{number}. " if ordered else "- "
            first, *rest = words()
            inside = draw(st.sampled_from(["", "", "", "list", "paragraph", "fence"]))
            if inside == "list" and depth < 2:
                rest += items(depth + 1)
            elif inside in ("paragraph", "fence"):
                rest += ["", *(words() if inside == "paragraph" else FIXED[0])]
            lines += [marker + first, *(line and " " * len(marker) + line for line in rest)]
            lines += [""] * loose
        return lines

    makers = [
        *(words, words, lambda: items(0), lambda: items(0), lambda: items(0)),
        lambda: ["#" * draw(st.integers(1, 3)) + f" Heading {next(serial)}"],
        lambda: [draw(st.sampled_from(["**Bold heading**", "**Label:**", "**Why:** it is so"]))],
        lambda: ["> " + line for line in [*words(), "", *items(2)]],
        lambda: draw(st.sampled_from(FIXED)),
    ]
    lines = ["---", "name: notes", "---"] * draw(st.booleans())
    for make in draw(st.lists(st.sampled_from(makers), min_size=1, max_size=6)):
        lines += [*make(), *[""] * draw(st.sampled_from([1, 1, 1, 0, 2]))]
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    text = ending.join(lines) + ending * draw(st.booleans())
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


def never_edited(memory):
    """Headings, code and tables as a CommonMark parser finds them, without the store's help."""
    found = []
    for name, data in memory.dump().items():
        text = data.decode("utf-8-sig").replace("\r\n", "\n").removeprefix("---\nname: notes\n---")
        tokens = MarkdownIt().enable("table").parse(text)
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
            if token.type in ("heading_open", "th_open", "td_open"):
                found.append((name, token.tag, following.content))
            elif token.type in ("fence", "code_block", "html_block", "hr"):
                found.append((name, token.type, token.content.strip()))
    return [each for each in found if each[2] != "<!-- -->"]


def meanings(statements):
    return Counter((each.subject, each.context, each.text) for each in statements)


def a_change(draw, statements):
    editable = [each for each in statements if not each.read_only]
    subject, text = draw(st.sampled_from(["a", "b", "new"])), draw(st.sampled_from(AWKWARD))
    action = draw(st.sampled_from(["retire", "retire", "rewrite", "move", "add"]))
    if action == "add" or not editable:
        return Add(statement=Statement("", subject, text))
    chosen = draw(st.lists(st.sampled_from(editable), min_size=1, max_size=2, unique=True))
    if action == "retire":
        return Retire.of(chosen, [])
    texts = [text, *["And more"] * draw(st.booleans())]
    return Rewrite.of(chosen, texts, subject if action == "move" else None)


@settings(
    max_examples=40,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(documents(), documents(), st.booleans(), st.data())
def test_changes_alter_nothing_else_and_undo_exactly(tmp_path_factory, a, b, owner_writes, data):
    memory = MarkdownMemory(tmp_path_factory.mktemp("memory")).save({"a.md": a, "b.md": b}).open()
    original, fixed, decisions = memory.dump(), never_edited(memory), []
    at_first = memory.store.read().statements
    for _ in range(3):
        before = memory.store.read().statements
        change = a_change(data.draw, before)
        try:
            decisions.append(memory.apply(change))
        except Stale:
            continue
        memory.reopen().commit(*decisions[-1])
        after, effects = memory.store.read().statements, change.effects
        # Children follow a reworded parent, and a bare label goes with its last child.
        gone = {each.text for each in effects.retired}
        labels = {text for each in effects.retired for text in each.context if is_label(text)}
        rest = [s for s in before if s.text not in gone | labels and gone.isdisjoint(s.context)]
        assert not meanings(rest) - meanings(after)
        texts = Counter(s.text for s in before) - Counter(s.text for s in effects.retired)
        texts += Counter(
            " ".join(s.text.split()) for s in effects.added if isinstance(s, Statement)
        )
        found = Counter(s.text for s in after)
        assert not found - texts
        assert all(text in labels for text in texts - found)
        assert never_edited(memory) == fixed

    if owner_writes:
        for name in original:
            with (memory.path / name).open("ab") as file:
                file.write(b"\n\n# Later\n\n- by the owner\n")
    for decision in reversed(decisions):
        memory.store.revert(*decision)
        memory.reopen().revert(*decision)
    if owner_writes:
        restored = [s for s in memory.store.read().statements if s.text != "by the owner"]
        assert meanings(restored) == meanings(at_first)
    else:
        assert memory.dump() == original
