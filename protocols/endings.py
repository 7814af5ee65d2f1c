"""The conditions on which a meeting ends. Each gives the reason to record, or None if unmet."""

from protocols.state import MeetingState
from protocols.tally import shortfall


def too_few_ready(state: MeetingState) -> str | None:
    ready = state.ready_to_sit()
    absent = [name for name in state.spec.invited_participants if name not in ready]
    missing = f" Not ready: {', '.join(absent)}." if absent else ""
    lack = shortfall(state.spec, list(state.families(ready).values()))
    return lack and f"Only {lack} were ready.{missing}"


def too_few_remain(state: MeetingState) -> str | None:
    if 0 < state.position == len(state.phases) - 1 and not state.undecided():
        return None  # Only closing statements are left.
    if state.gathering:
        # Those yet to join might each bring a new family, so each is counted as one.
        hoped = [name for name in state.spec.invited_participants if name not in state.left]
        families = [state.joined[n].family if n in state.joined else f"?{n}" for n in hoped]
    else:
        families = list(state.families(state.present).values())
    if lack := shortfall(state.spec, families):
        why = " ".join(f"{name} left: {reason}" for name, reason in state.left.items())
        return f"Only {lack} remain. {why}"
    return None


def out_of_money(state: MeetingState) -> str | None:
    unpaid = any(b.failure == "budget" for s in state.motions.values() for b in s.ballots)
    return "The budget ran out before every ballot was cast." if unpaid else None


def no_valid_ballots(state: MeetingState) -> str | None:
    # An abstention is an answer, so only the other motions show whether the jury could vote.
    failed = [
        standing.tally and standing.tally.result == "failed"
        for standing in state.motions.values()
        if standing.ballots and not any(b.failure == "abstained" for b in standing.ballots)
    ]
    return "No motion had enough valid ballots." if failed and all(failed) else None


def all_held(state: MeetingState) -> str:
    return "All phases were held."


def no_retry_left(state: MeetingState) -> str | None:
    phase = state.phases[state.position]
    if phase.gate and state.attempt <= phase.gate.retries:
        return None
    return f"Stopped at {phase.name}: its gate was not passed in {state.attempt} attempt(s)."


def gate_out_of_money(state: MeetingState) -> str | None:
    return out_of_money(state) if _gate_uncounted(state) else None


def gate_lacks_ballots(state: MeetingState) -> str | None:
    return no_retry_left(state) if _gate_uncounted(state) else None


def _gate_uncounted(state: MeetingState) -> bool:
    tally = state.motions[state.gate].tally if state.gate else None
    return tally is not None and tally.result == "failed"


def adjourned(state: MeetingState) -> str | None:
    return state.adjourning.reason if state.adjourning else None


def out_of_time(state: MeetingState) -> str | None:
    limit = f"The limit of {state.spec.budget.minutes:g} minutes was reached."
    return adjourned(state) if state.adjourning else limit
