from dataclasses import replace

import pytest

from agents.juror import Scene
from agents.prompting import Prompts, view
from agents.threads import question_in
from meetings.chain import utcnow
from protocols.errors import BadInput
from protocols.events import Convene, Join
from protocols.fold import begin
from protocols.motions import Ballot, Motion
from protocols.state import Standing
from tests.meeting_kit import JURORS, spec

EXHIBIT = {"shown": {"subject": "S", "a": "first", "b": "second"}, "similarity": "unseen"}


def facts(juror="Ada", motion_id="m1", seed=1, exhibit=EXHIBIT):
    state = begin(Convene(spec=spec(memory="notes"), seed=seed), utcnow())
    state = replace(state, joined={name: Join(model=f"maker/{name}-1") for name in JURORS})
    reason = "As maker/Ben-1 I think Ada and Juror 2 misread Cyrillic."
    ballots = tuple(Ballot(juror=name, round=1, verdict=name, reason=reason) for name in JURORS)
    standing = Standing(Motion(id=motion_id, question="So?", exhibit=exhibit), ballots=ballots)
    return view(Scene("id", state, ()), juror, question_in(standing), standing)


def test_a_juror_sees_only_what_is_shown_and_no_real_name():
    seen = facts()
    assert "unseen" not in str(seen)
    assert [b["juror"] for b in seen["ballots"]] == ["You", "Juror 1", "Juror 2"]
    assert (
        seen["ballots"][1]["reason"] == "As a model I think you and another juror misread Cyrillic."
    )


def test_a_jurors_name_that_the_statements_use_is_quoted_as_it_stands():
    seen = facts(exhibit={"shown": {"a": "The compiler is written in Ada.", "b": "Benches."}})
    reason = seen["ballots"][1]["reason"]
    assert reason == "As a model I think Ada and another juror misread Cyrillic."


@pytest.mark.parametrize("varied", ["motion_id", "seed"])
def test_order_and_aliases_are_shuffled_from_the_seed(varied):
    views = [facts(**{varied: str(number)}) for number in range(20)]
    assert views == [facts(**{varied: str(number)}) for number in range(20)]
    assert all(seen["shown"] == EXHIBIT["shown"] for seen in views)
    assert {"".join(seen["shown"]) for seen in views} == {"subjectab", "subjectba"}
    assert {seen["ballots"][1]["verdict"] for seen in views} == {"Ben", "Cy"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_prompts_come_first_however_they_were_saved(tmp_path, encoding):
    (tmp_path / "kinds").mkdir()
    (tmp_path / "kinds/gate.md").write_bytes("Sévère {{ \r\nalways".encode(encoding))
    (tmp_path / "system.md").write_bytes("Be {{ persona }}.\r\n".encode(encoding))
    prompts = Prompts([tmp_path])
    assert prompts.render("system.md", persona="brief") == "Be brief."
    assert prompts.guidance("gate") == "Sévère {{\nalways"
    assert prompts.guidance("unheard-of") == Prompts().guidance("general") != ""


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"One\n{% if %}", "line 2"),
        (b"{{ nobody }}", "'nobody' is undefined"),
        ("Sévère".encode("cp1252"), "not UTF-8"),
        (b"", "empty"),
    ],
)
def test_a_broken_prompt_is_named(tmp_path, saved, cause):
    (tmp_path / "system.md").write_bytes(saved)
    with pytest.raises(BadInput, match=f"{tmp_path}/system.md.*{cause}"):
        Prompts([tmp_path]).render("system.md", persona=None)


def test_a_mistyped_folder_is_not_passed_over(tmp_path):
    with pytest.raises(BadInput, match="promts is not a folder"):
        Prompts([tmp_path / "promts"])
