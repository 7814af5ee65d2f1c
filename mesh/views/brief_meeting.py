"""A meeting in brief, for an agent that pays for what it reads: what is due, and little else."""

from collections import Counter
from collections.abc import Callable, Iterable

from agents.remarks import own_ballot
from meetings.clerk import Clerk
from mesh.views.fitting import PAGE_CHARACTERS, clipped, fitted, page_of, size, without_blanks
from mesh.views.next_moves import Move, next_moves
from protocols.model import Json
from protocols.motions import Motion
from protocols.state import MeetingState, Standing

_IDS_SHOWN = 200
_REASON_SHOWN = 300
_SPEECH_SHOWN = 2_000
_SPEECHES_ON_A_MOTION = 3
_LATEST_SPEECHES = 10
_VOTE = (
    "Cast a ballot on each motion that mesh_get_meeting shows, and ask again if any are left. "
    "If one is marked `cutShort`, vote for no change."
)


def heading(meeting_id: str, state: MeetingState, you: str | None) -> Json:
    """Where the meeting stands and what the caller may do, with none of its content."""
    deadline = state.deadline()
    return {
        "meetingId": meeting_id,
        "phase": state.phase and state.phase.name,
        "outcome": state.outcome,
        "next": [_move(each) for each in next_moves(state, you) if _offered(state, each)],
    } | without_blanks(
        {"reason": clipped(state.reason, 1_000), "deadline": deadline and f"{deadline:%FT%TZ}"}
    )


async def brief_view(
    clerk: Clerk,
    meeting_id: str,
    state: MeetingState,
    you: str | None,
    *,
    closed: bool,
    after: int | None,
    guidance: Callable[[list[Motion]], str],
) -> Json:
    """The heading, with the motions and speeches that the caller's next move rests on."""
    view: Json = heading(meeting_id, state, you) | {"closed": closed, "cursor": state.seq}
    view |= fitted(_surroundings(clerk, state, you), PAGE_CHARACTERS // 4)
    if state.spec.memory is None:
        speeches, view["cursor"] = await _discussion(clerk, meeting_id, state, after)
        view |= without_blanks({"speeches": speeches})
    owed = [state.motions[key] for key in state.owed_by(you or "")]
    shown = owed[:_IDS_SHOWN] or _of_interest(state, you)[:_IDS_SHOWN]
    if owed:
        view["guidance"] = clipped(guidance([each.motion for each in shown]), PAGE_CHARACTERS // 3)
    items = [await _motion(clerk, meeting_id, state, each, you, bool(owed)) for each in shown]
    view["motions"] = page_of(items, PAGE_CHARACTERS - size(view))
    if owed:
        view["ballotsDue"] = len(owed)
        view["next"][0]["motionIds"] = [each["id"] for each in view["motions"]]
    return view


def _offered(state: MeetingState, move: Move) -> bool:
    """Amending is not in the core profile, and a curation has no use for a motion of one's own."""
    return move.due or move.tool not in ("mesh_amend", state.spec.memory and "mesh_propose")


def _move(move: Move) -> Json:
    fields = move.to_json()
    fields |= {"motionIds": list(move.motion_ids[:_IDS_SHOWN]), "why": clipped(move.why, 500)}
    if move.tool == "mesh_vote":
        fields |= {"tool": "mesh_vote_many", "why": _VOTE}
    return without_blanks(fields)


def _surroundings(clerk: Clerk, state: MeetingState, you: str | None) -> Json:
    spec, now = state.spec, clerk.clock()
    results = Counter(s.tally.result if s.tally else "open" for s in state.motions.values())
    held = {name: wait.reason for name, wait in state.waiting.items() if wait.until > now}
    moves = next_moves(state, you)
    drafts = [state.briefs[topic] for move in moves for topic in move.topics]
    fields = {
        "title": spec.title,
        "memory": spec.memory,
        "motionCounts": dict(results),
        "left": state.left,
        "waiting": (not state.outcome and held) or None,
        "briefs": [
            without_blanks(
                {"topic": b.topic, "instruction": b.instruction, "shown": b.exhibit.get("shown")}
            )
            for b in drafts
        ],
    }
    if spec.memory is None and not state.outcome:
        agenda = [without_blanks({"topic": i.topic, "about": i.description}) for i in spec.agenda]
        fields |= {"purpose": spec.purpose, "agenda": agenda}
    return without_blanks(fields)


def _of_interest(state: MeetingState, you: str | None) -> list[Standing]:
    """With no ballot due: a discussion's motions, or the splits that the caller could speak on."""
    if state.spec.memory is None:
        return list(state.motions.values())
    if not any(move.tool == "mesh_speak" for move in next_moves(state, you)):
        return []
    split = [each for each in state.motions.values() if each.split and not each.tally]
    return sorted(split, key=lambda each: you not in each.motion.finders)


async def _motion(
    clerk: Clerk,
    meeting_id: str,
    state: MeetingState,
    standing: Standing,
    you: str | None,
    voting: bool,
) -> Json:
    """A curation's exhibit comes with each ballot, and is not repeated for the debate between."""
    motion, tally = standing.motion, standing.tally
    fields: Json = {"id": motion.id}
    if voting or state.spec.memory is None:
        fields |= {
            "question": motion.question,
            "options": list(motion.options),
            "exhibit": without_blanks({"shown": motion.exhibit.get("shown")}),
            "finders": list(motion.finders),
            "objections": list(motion.objections),
            "amended": standing.amended or None,
        }
    if tally:
        return without_blanks(fields | {"status": tally.result, "verdict": tally.verdict})
    own = own_ballot(standing, you or "")
    fields["yourVerdict"] = own and own.verdict
    fields["opposed"] = [
        f"{each.juror}, for {each.verdict}: {clipped(each.reason, _REASON_SHOWN)}"
        for each in standing.ballots_in(standing.rounds)
        if each.verdict and each.verdict != fields["yourVerdict"]
    ]
    if standing.rounds and state.spec.memory is not None:
        thread = _seqs(bits for (_, key), bits in state.threads.items() if key == motion.id)
        said = await _speeches(clerk, meeting_id, thread[-_SPEECHES_ON_A_MOTION:])
        fields["said"] = [
            f"{each['juror']}: {clipped(each['content'], 2 * _REASON_SHOWN)}"
            for each in said
            if each["juror"] != you
        ]
    return without_blanks(fields)


async def _discussion(
    clerk: Clerk, meeting_id: str, state: MeetingState, after: int | None
) -> tuple[list[Json], int]:
    """The speeches past `after`, or the latest, and the cursor from which to go on."""
    seqs = _seqs(state.threads.values())
    seqs = seqs[-_LATEST_SPEECHES:] if after is None else [seq for seq in seqs if seq > after]
    page = page_of(await _speeches(clerk, meeting_id, seqs[:_IDS_SHOWN]), PAGE_CHARACTERS // 3)
    return page, page[-1]["messageId"] if len(page) < len(seqs) else state.seq


def _seqs(bit_sets: Iterable[int]) -> list[int]:
    digits = (enumerate(reversed(f"{bits:b}")) for bits in bit_sets)
    return sorted({seq for each in digits for seq, digit in each if digit == "1"})


async def _speeches(clerk: Clerk, meeting_id: str, seqs: list[int]) -> list[Json]:
    events = [(await clerk.events(meeting_id, seq - 1, 1))[0] for seq in seqs]
    return [
        without_blanks(
            {
                "messageId": event.seq,
                "juror": event.actor,
                "topic": event.data["topic"],
                "motionId": event.data["motionId"],
                "content": clipped(event.data["content"], _SPEECH_SHOWN),
            }
        )
        for event in events
    ]
