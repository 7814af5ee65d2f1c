import asyncio
import copy
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from curation.decisions.rulings import Judge
from curation.records.verify_record import check_export
from meetings import chain
from meetings.chain import GENESIS, Event, by_value, canonical
from meetings.notary import Notary
from mesh.runtime import open_runtime
from mesh.settings import Environment, Settings, SettingsFile
from mesh.views.audit_files import as_pem, read_export
from mesh.views.export import export
from tests import audit_kit
from tests.audit_kit import LONG, divided_meeting, studio
from tests.cli_kit import mesh, mesh_json
from tests.meeting_kit import spec


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """An export with a write, an undo, a veto and a ruling over it, and the notary behind it."""
    home = tmp_path_factory.mktemp("signer")

    async def hold():
        async with open_runtime(Settings(Environment(home=home), SettingsFile(), home)) as runtime:
            held, by_subject = await divided_meeting(runtime, studio(home))
            await runtime.curator.undo(by_subject["Kiln"].id, "Noor")
            till = by_subject["Till"].id
            await runtime.curator.rule(till, "duplicate", Judge(name="Noor"), apply=True)
            exported = await export(runtime.ledger, held.id, "json")
            return json.loads(exported.content), runtime.clerk.notary

    return asyncio.run(hold())


@pytest.fixture
def record(signed):
    return copy.deepcopy(signed[0])


@pytest.fixture
def notary(signed):
    return signed[1]


def first(record, type_, **data):
    return next(
        event
        for event in record["events"]
        if event["type"] == type_ and all(event["data"].get(k) == v for k, v in data.items())
    )


def relink(record):
    prev = GENESIS
    for seq, event in enumerate(record["events"], 1):
        event |= {"seq": seq, "prev": prev}
        fields = (event[key] for key in ("meetingId", "seq", "type", "at", "actor", "data", "prev"))
        event["hash"] = prev = chain._digest(*fields)


def sign_again(record, notary):
    relink(record)
    seal = notary.seal([Event.from_json(event) for event in record["events"]])
    for event, signature in zip(record["events"], json.loads(seal.event_signatures), strict=True):
        event["signature"] = signature
    record["head"] = {
        "seq": seal.seq,
        "hash": seal.hash,
        "publicKey": seal.public_key,
        "signature": seal.signature,
    }


def assert_named(record, notary, seq, words):
    finding = check_export(record, notary.public_key)
    assert (finding.valid, finding.first_bad_event) == (False, seq), finding.problem
    assert words in finding.problem


def test_an_untouched_export_verifies(record, notary):
    assert check_export(record, notary.public_key).valid
    assert [write["action"] for write in record["summary"]["writes"]] == ["apply", "undo", "apply"]


def test_an_edited_ballot(record, notary):
    reveal = first(record, "ballots_revealed")
    reveal["data"]["ballots"][0]["verdict"] = "contradiction"
    assert_named(record, notary, reveal["seq"], "was edited")


def test_a_dropped_event(record, notary):
    record["events"].remove(cast := first(record, "ballot_cast"))
    assert_named(record, notary, cast["seq"], "missing")


@pytest.mark.parametrize("mend_head", [False, True])
def test_a_cut_off_tail(record, notary, mend_head):
    del record["events"][-3:]
    last = record["events"][-1]
    if mend_head:
        record["head"] |= {key: last[key] for key in ("seq", "hash", "signature")}
    assert_named(record, notary, last["seq"] + 1, "cut off")


def test_reordered_events(record, notary):
    events, at = record["events"], first(record, "ballot_cast")["seq"]
    events[at - 1], events[at] = events[at], events[at - 1]
    assert_named(record, notary, at, "out of order")


def test_a_rebuilt_chain(record, notary):
    speech = first(record, "spoke")
    speech["data"]["content"] = "Words that nobody said."
    relink(record)
    assert_named(record, notary, speech["seq"], "rebuilt")


def test_a_chain_signed_again_with_another_key(record, notary, tmp_path):
    sign_again(record, Notary(tmp_path / "forger.pem"))
    assert_named(record, notary, 1, "not signed by the key given")


def test_a_validly_signed_tally_that_does_not_match_its_ballots(record, notary):
    decided = first(record, "motion_decided", motionId=hung(record))
    decided["data"]["tally"] |= {"result": "carried", "verdict": "duplicate", "dissent": []}
    sign_again(record, notary)
    assert_named(record, notary, decided["seq"], "does not match its ballots")


def test_a_validly_signed_ballot_that_breaks_its_commitment(record, notary):
    reveal = first(record, "ballots_revealed")
    reveal["data"]["ballots"][0]["reason"] = "Another reason."
    sign_again(record, notary)
    assert_named(record, notary, reveal["seq"], "the rules refuse it")


def hung(record):
    return first(record, "decision_made", status="hung")["data"]["motionId"]


def carry_the_hung(record):
    change = first(record, "decision_made", status="carried")["data"]["change"]
    made = first(record, "decision_made", status="hung")
    made["data"] |= {"status": "carried", "verdict": "duplicate", "change": change}
    return made, "its tally is hung"


def retire_the_survivor(record):
    made = first(record, "decision_made", status="carried")
    change = made["data"]["change"]
    change["retired"], change["survivor"] = [change["survivor"]], change["retired"][0]
    return made, "not the one that its jurors voted for"


def write_the_hung(record):
    intent = first(record, "write_intended")
    intent["data"]["motionId"] = hung(record)
    return intent, "no carried motion or ruling behind it"


def write_over_a_veto(record):
    ruling = first(record, "ruled")
    record["events"].remove(ruling)
    intent = first(record, "write_intended", motionId=ruling["data"]["motionId"])
    return intent, "no carried motion or ruling behind it"


def write_again_what_was_undone(record):
    record["events"].append(again := copy.deepcopy(first(record, "write_intended")))
    return again, "no carried motion or ruling behind it"


def call_it_applied(record):
    record["events"].remove(first(record, "write_intended"))
    return first(record, "write_ended"), "applied with no write"


def rule_namelessly(record):
    (ruling := first(record, "ruled"))["actor"] = None
    return ruling, "nobody's name"


def rule_one_way_and_write_another(record):
    (ruling := first(record, "ruled"))["data"]["verdict"] = "distinct"
    return ruling, "not what distinct means"


@pytest.mark.parametrize(
    "forge",
    [
        carry_the_hung,
        retire_the_survivor,
        write_the_hung,
        write_over_a_veto,
        write_again_what_was_undone,
        call_it_applied,
        rule_namelessly,
        rule_one_way_and_write_another,
    ],
)
def test_a_validly_signed_decision_or_write_without_a_mandate(record, notary, forge):
    event, words = forge(record)
    sign_again(record, notary)
    assert_named(record, notary, event["seq"], words)


def test_guards_are_not_run_again(record, notary, monkeypatch):
    monkeypatch.setattr("curation.kinds.statements.veto_merge", lambda *_: "A stricter guard.")
    assert check_export(record, notary.public_key).valid


@pytest.mark.parametrize(
    ("edit", "place"),
    [
        (lambda r: r["summary"]["decisions"][0].update(status="kept"), "decisions[0].status"),
        (lambda r: r["summary"]["motions"][0]["ballots"].pop(), "motions[0].ballots"),
        (lambda r: r["summary"]["motions"][0]["tallies"][0]["counts"].clear(), "counts"),
        (lambda r: r["summary"].update(costUsd=0.5), "costUsd"),
        (lambda r: r["summary"].update(approvedBy="the board"), "approvedBy"),
        (lambda r: r.update(preface="All agreed."), "preface"),
        (lambda r: r["events"][2].update(remark="All agreed."), "remark"),
        (lambda r: r["head"].update(seq=1), "head"),
    ],
)
def test_nothing_readable_escapes_the_check(record, notary, edit, place):
    edit(record)
    finding = check_export(record, notary.public_key)
    assert not finding.valid
    assert place in finding.problem


def test_an_export_of_the_first_format_verifies_for_ever():
    first_format = read_export(Path(__file__).with_name("format_1.json"))
    assert check_export(first_format, first_format["head"]["publicKey"]).problem is None


def as_javascript_saves_it(source):
    script = "console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8'))))"
    return subprocess.run(["node", "-e", script], input=source.encode(), capture_output=True).stdout


@pytest.mark.parametrize(
    "save",
    [
        lambda source: source.encode("utf-8-sig"),
        lambda source: source.replace("\n", "\r\n").encode("utf-16"),
        lambda source: json.dumps(json.loads(source), indent="\t", sort_keys=True).encode(),
        lambda source: json.dumps(json.loads(source, parse_int=float)).encode(),
        as_javascript_saves_it,
    ],
)
def test_a_file_saved_again_verifies_offline(record, notary, tmp_path, mesh_home, save, node_peers):
    source = json.dumps(record, indent=1)
    assert '"usd": 1.0' in source
    (path := tmp_path / "record.json").write_bytes(save(source))
    assert mesh_json("audit", "verify", path, "--key", notary.public_key)["valid"]
    assert not any(mesh_home.iterdir())


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**30), 10**30))
def test_a_number_hashes_alike_however_a_double_is_spelled(number):
    double = float(number)
    spellings = [number, double, *([int(double)] if double.is_integer() else [])]
    assert len({canonical(by_value([each])) for each in spellings}) == 1


def test_a_key_is_hex_or_pem_or_a_file_of_either(record, notary, tmp_path):
    (path := tmp_path / "record.json").write_text(json.dumps(record))
    pem = as_pem(notary.public_key)
    (tmp_path / "key.pem").write_text(pem.replace("\n", "\r\n"), "utf-8-sig")
    (tmp_path / "key.txt").write_text(f"{notary.public_key}\r\n", "utf-16")
    for key in (notary.public_key.upper(), pem, tmp_path / "key.pem", tmp_path / "key.txt"):
        assert mesh_json("audit", "verify", path, f"--key={key}")["valid"]
    wrong = mesh_json("audit", "verify", path, "--key", "ab" * 32, status=1)
    assert wrong["firstBadEvent"] == 1
    for key, words in (("abc", "64 hex digits"), (notary.key_file, "private key")):
        assert words in mesh_json("audit", "verify", path, "--key", key, status=2)["error"]


def test_the_key_inside_a_record_is_not_trusted(record, tmp_path, mesh_home):
    (path := tmp_path / "record.json").write_text(json.dumps(record))
    assert "--key" in mesh_json("audit", "verify", path, status=2)["error"]
    assert not any(mesh_home.iterdir())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "line 1"),
        ("# Curation\n", "JSON format"),
        ("[]", "no `events`"),
        ('{"events": [], "format": 99}', "upgrade"),
        ('{"events": [], "events": []}', "given twice"),
        ("[" * 100_000, "not a Jury Mesh record"),
    ],
    ids=["empty", "markdown", "list", "newer", "repeated", "deep"],
)
def test_what_is_no_record_is_bad_input(tmp_path, content, words):
    (path := tmp_path / "record.json").write_text(content)
    result = mesh("audit", "verify", path, "--key", "ab" * 32)
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


async def test_the_whole_ledger_is_checked_and_open_meetings_are_no_fault(runtime, tmp_path):
    assert await audit_kit.mesh_json("audit", "verify") == {"valid": True, "records": []}
    held, _ = await divided_meeting(runtime, studio(tmp_path))
    waiting = await runtime.clerk.convene(spec())
    checked = await audit_kit.mesh_json("audit", "verify")
    found = {each["meetingId"]: (each["valid"], each["underWay"]) for each in checked["records"]}
    assert (checked["valid"], found) == (True, {held.id: (True, False), waiting: (False, True)})

    edit = text("UPDATE events SET data = replace(data, :old, 'It is not.')").bindparams(old=LONG)
    await runtime.ledger.execute(edit)
    result = await audit_kit.mesh("audit", "verify")
    assert result.exit_code == 1
    assert "motion_lodged was edited" in result.stdout
    assert "0 record(s) verified, 1 failed, 1 under way" in result.stdout


async def test_a_ruling_cut_from_the_ledger_with_its_seal_is_noticed(runtime, tmp_path):
    held, by_subject = await divided_meeting(runtime, studio(tmp_path))
    await runtime.curator.rule(by_subject["Clay"].id, "distinct", Judge(name="Noor"))
    for name in ("events", "seals"):
        await runtime.ledger.execute(text(f"DELETE FROM {name} WHERE seq > {held.state.seq}"))
    finding = await audit_kit.mesh_json("audit", "verify", held.id[:6], status=1)
    assert f"{by_subject['Clay'].id} as kept, but the chain has it hung" in finding["problem"]
