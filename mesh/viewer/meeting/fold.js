// What each event does to the picture of a meeting. Folding fewer of them gives a replay.

/** Whether a decision is in the review queue. One that only lacked ballots goes to the next jury. */
export function awaitsAPerson({ status, retry, ruledBy } = {}) {
  return ["hung", "vetoed", "flagged"].includes(status) && !retry && !ruledBy;
}

/** Who was outvoted. In a tie between options nobody was, whomever a tally may name. */
export function dissenters({ kind, tally, split }) {
  const { result, counts = {}, dissent = [] } = tally ?? split ?? {};
  const [most, next] = Object.values(counts).toSorted((a, b) => b - a);
  return kind === "general" && result === "hung" && most === next ? [] : dissent;
}

export class Meeting {
  seq = 0;
  position = -1;
  attempt = 1;
  deadline = null;
  speaker = null;
  turnDeadline = null;
  /** The open round of sealed ballots, as { stage, deadline, asked, returned }. */
  balloting = null;
  /** What a missing ballot in the last round is put down to. */
  silence = "timeout";
  /** Null, and then if any seat reads the memory: "called", "open" and "closed". */
  reading = null;
  /** What a missing report on a reading is put down to. */
  readingSilence = "cancelled";
  readers = [];
  readings = new Map();
  /** Why ballots and readings failed: { juror, detail, ballots, readings }, each cause once. */
  failures = new Map();
  failedDrafts = [];
  /** When work on it began, which a queue or a stopped server can put off. */
  beganAt = null;
  seats = new Map();
  motions = new Map();
  evidence = new Map();
  speeches = new Map();
  /** What the transcript tells: events, with the thread that each belongs to. */
  entries = [];
  spend = { calls: 0, tokens: 0, usd: 0 };
  health = {};
  survey = null;
  abandoned = null;
  ending = null;

  /** Folds whichever of `events` up to `seq` it has not seen. */
  advance(events, seq = events.length) {
    while (this.seq < seq) {
      const event = events[this.seq++];
      this.at = event.at;
      for (const call of event.data.calls ?? []) {
        this.spend.calls += 1;
        this.spend.tokens += call.tokens;
        this.spend.usd += call.usd;
      }
      if (Object.hasOwn(FOLDS, event.type)) FOLDS[event.type](this, event.data, event);
    }
    return this;
  }

  get names() {
    return this.spec.invitedParticipants;
  }

  get gathering() {
    return this.position <= 0;
  }

  /** Those who count towards quorum. */
  get present() {
    const counts = (seat) => (this.gathering ? seat.ready : seat.seated) && !seat.left;
    return [...this.seats.values()].filter(counts);
  }

  table(motion, proposer = null) {
    const standing = { ...motion, proposer, rounds: [], sealed: null, tally: null, decision: null };
    this.motions.set(motion.id, standing);
  }

  tell(event, { topic = null, motionId = null } = event.data, extra = {}) {
    topic ??= this.motions.get(motionId)?.topic ?? null;
    const entry = { ...event, topic, motionId, ...extra };
    this.entries.push(entry);
    return entry;
  }

  endTurn(juror) {
    if (this.speaker === juror) this.speaker = this.turnDeadline = null;
  }

  seal(motionId, juror, ballot) {
    this.motions.get(motionId).sealed?.set(juror, ballot);
    this.seats.get(juror).returned += 1;
    if (this.balloting) this.balloting.returned += 1;
  }

  fail(juror, what, { failure, detail }) {
    if (["abstained", "cancelled"].includes(failure)) return;
    const key = `${juror} ${failure} ${detail}`;
    const cause = this.failures.get(key) ?? { juror, failure, detail, ballots: 0, readings: 0 };
    cause[what] += 1;
    this.failures.set(key, cause);
  }

  amend(motionId, changes) {
    const motion = this.motions.get(motionId);
    motion.decision = { ...motion.decision, ...changes };
  }
}

const GATHERING = { name: "GATHERING", description: "Invited jurors join and say they are ready." };

const SETTLED = { deferred: false, retry: false };

const told = (meeting, _, event) => meeting.tell(event);

const FOLDS = {
  meeting_created(meeting, { spec, convener, plan }, { meetingId, at }) {
    const startsAt = Date.parse(spec.startsAt) > Date.parse(at) ? spec.startsAt : at;
    Object.assign(meeting, { id: meetingId, spec, convener, startsAt, schedule: plan?.schedule });
    const [{ role, name }] = spec.protocol.phases;
    const gathers = role ? role === "gather" : name.toLowerCase() === "gathering";
    meeting.phases = [...(gathers ? [] : [GATHERING]), ...spec.protocol.phases];
    for (const name of meeting.names) meeting.seats.set(name, { name, returned: 0 });
    for (const { topic, options } of spec.agenda.filter((item) => item.options)) {
      const id = `m${meeting.motions.size + 1}`;
      meeting.table({ id, question: topic, options, topic, kind: "general", exhibit: {} });
    }
  },
  joined(meeting, seat, { actor }) {
    Object.assign(meeting.seats.get(actor), seat, { joined: true });
  },
  ready(meeting, _, { actor }) {
    meeting.seats.get(actor).ready = true;
    meeting.endTurn(actor);
  },
  left(meeting, { reason }, event) {
    meeting.seats.get(event.actor).left = reason;
    meeting.endTurn(event.actor);
    meeting.tell(event);
  },
  phase_started(meeting, { index, attempt, seats, deadline }, event) {
    meeting.beganAt ??= event.at;
    Object.assign(meeting, {
      position: index,
      attempt,
      deadline,
      speaker: null,
      turnDeadline: null,
    });
    for (const seat of index > 0 ? meeting.seats.values() : []) {
      Object.assign(seat, { ready: false, seated: seats.includes(seat.name) });
    }
    meeting.tell(event);
  },
  floor_given(meeting, { speaker, deadline }) {
    Object.assign(meeting, { speaker, turnDeadline: deadline });
  },
  turn_missed(meeting, { speaker }, event) {
    meeting.endTurn(speaker);
    meeting.tell(event);
  },
  spoke(meeting, speech, event) {
    const answers = meeting.speeches.get(speech.replyTo);
    const thread = speech.topic || speech.motionId ? speech : (answers ?? {});
    const entry = meeting.tell(event, thread, { answers });
    meeting.speeches.set(event.seq, entry);
    if (entry.motionId) meeting.motions.get(entry.motionId).debated = true;
    meeting.endTurn(event.actor);
  },
  speech_scored(meeting, score) {
    const speech = meeting.speeches.get(score.speech);
    if (speech) speech.score = score;
  },
  evidence_fetched(meeting, { evidence }, event) {
    for (const each of evidence) meeting.evidence.set(each.id, each);
    meeting.tell(event, event.data, { inThreadOnly: true });
  },
  tool_called(meeting, { result }, event) {
    if (result) meeting.evidence.set(result.id, result);
    meeting.tell(event);
  },
  motion_lodged(meeting, { motion }, event) {
    meeting.table(motion);
    if (motion.finders?.length) meeting.tell(event, { motionId: motion.id }, { inThreadOnly: true });
  },
  readings_called(meeting, { readers, withdrawn }) {
    for (const id of withdrawn) meeting.motions.delete(id);
    Object.assign(meeting, { readers, reading: "called", deadline: null });
  },
  reading_lodged(meeting, { reading: { id, statements, context } }) {
    const named = [...statements, ...(context.names ?? [])];
    meeting.readings.set(id, {
      id,
      size: statements.length,
      subjects: [...new Set(statements.map((statement) => statement.subject))],
      texts: new Map(named.map((each) => [each.id, each.text ?? each.name])),
      reported: new Map(),
      found: null,
      dropped: new Map(),
    });
  },
  readings_opened(meeting, _, event) {
    meeting.reading = "open";
    if (meeting.readings.size) meeting.tell(event, {}, { parts: meeting.readings.size });
  },
  findings_sealed(meeting, { readingId }, { actor }) {
    meeting.readings.get(readingId).reported.set(actor, {});
  },
  reading_failed(meeting, failed, { actor }) {
    meeting.readings.get(failed.readingId).reported.set(actor, failed);
    meeting.fail(actor, "readings", failed);
  },
  readings_closed(meeting, _, event) {
    Object.assign(meeting, { reading: "closed", readingSilence: meeting.silence });
    if (meeting.readings.size) meeting.tell(event);
  },
  findings_revealed(meeting, { readingId, findings }) {
    const byJuror = findings.map((sealed) => [sealed.juror, sealed.findings]);
    meeting.readings.get(readingId).found = new Map(byJuror);
  },
  finding_dropped(meeting, { readingId, juror, finding, cause }, event) {
    meeting.readings.get(readingId)?.dropped.set(`${juror} ${JSON.stringify(finding)}`, cause);
    meeting.tell(event);
  },
  amendment_moved(meeting, { motionId }, event) {
    meeting.motions.get(motionId).debated = true;
    meeting.tell(event);
  },
  amendment_settled(meeting, { motionId, motion }, event) {
    if (motion) Object.assign(meeting.motions.get(motionId), motion, { amended: true });
    meeting.tell(event);
  },
  draft_failed(meeting, { topic }, event) {
    meeting.failedDrafts.push({ topic, juror: event.actor });
    meeting.tell(event);
  },
  meeting_adjourned(meeting, { outcome }) {
    if (outcome !== "timeout") meeting.silence = outcome;
  },
  juror_waiting(meeting, _, event) {
    meeting.tell(event);
    // The deadlines have moved back, and no event says to when.
    meeting.deadline = meeting.turnDeadline = null;
    if (meeting.balloting) meeting.balloting.deadline = null;
  },
  gate_raised: (meeting, { motion }) => meeting.table(motion),
  motion_proposed(meeting, { motion }, event) {
    meeting.table(motion, event.actor);
    meeting.tell(event, { motionId: motion.id });
  },
  ballots_opened(meeting, { stage, motionIds, deadline }, event) {
    meeting.balloting = { stage, deadline, asked: motionIds.length, returned: 0 };
    meeting.speaker = meeting.turnDeadline = null;
    for (const id of motionIds) meeting.motions.get(id).sealed = new Map();
    for (const seat of meeting.seats.values()) seat.returned = 0;
    meeting.tell(event);
  },
  ballot_cast: (meeting, { motionId }, { actor }) => meeting.seal(motionId, actor, {}),
  ballot_failed(meeting, { motionId, failure, detail }, { actor }) {
    meeting.seal(motionId, actor, { failure, reason: detail });
    meeting.fail(actor, "ballots", { failure, detail });
  },
  ballots_closed(meeting, { cutShort }, event) {
    if (cutShort && meeting.silence === "timeout") meeting.silence = "cancelled";
    const phase = meeting.phases[meeting.position];
    // A phase that opens with ballots starts its clock after them, which no event records.
    meeting.deadline = phase.phaseDuration && later(event.at, phase.phaseDuration);
    meeting.balloting = null;
    meeting.tell(event);
  },
  ballots_revealed(meeting, { motionId, round, ballots }, event) {
    const motion = meeting.motions.get(motionId);
    const ballotOf = ({ name, left }) => ({
      juror: name,
      round,
      ...(ballots.find((each) => each.juror === name) ??
        motion.sealed.get(name) ?? {
          failure: left ? "error" : meeting.silence,
          reason: left ?? "",
        }),
    });
    const revealed = [...meeting.seats.values()].filter((seat) => seat.seated).map(ballotOf);
    motion.rounds.push(revealed);
    motion.sealed = null;
    meeting.tell(event, event.data, { inThreadOnly: true, revealed });
  },
  motion_split(meeting, { motionId, tally }) {
    meeting.motions.get(motionId).split = tally;
  },
  motion_decided(meeting, { motionId, tally }) {
    meeting.motions.get(motionId).tally = tally;
  },
  debate_closed: told,
  meeting_resumed(meeting, _, event) {
    // Every deadline starts again in full, which no event records.
    const { phaseDuration, turnDuration } = meeting.phases[meeting.position] ?? {};
    const { ballotSeconds, ballotSecondsPerMotion } = meeting.spec.voting;
    meeting.deadline = phaseDuration && later(event.at, phaseDuration);
    meeting.turnDeadline &&= turnDuration && later(event.at, turnDuration);
    if (meeting.balloting) {
      const seconds = ballotSeconds + ballotSecondsPerMotion * meeting.balloting.asked;
      meeting.balloting.deadline = later(event.at, seconds);
    }
    meeting.tell(event);
  },
  meeting_ended(meeting, ending, event) {
    Object.assign(meeting, { speaker: null, deadline: null, turnDeadline: null, balloting: null });
    meeting.reading &&= "closed";
    meeting.ending = { ...ending, at: event.at };
    meeting.tell(event);
  },
  memory_surveyed(meeting, survey) {
    meeting.survey = survey;
  },
  health_measured(meeting, { moment, health }, { at }) {
    meeting.beganAt ??= at;
    if (moment === "before") meeting.health.before ??= health;
    else meeting.health.after = health;
  },
  decision_made: (meeting, made) => meeting.amend(made.motionId, made),
  ruled(meeting, ruling, event) {
    meeting.amend(ruling.motionId, { ...ruling, ruledBy: event.actor, ...SETTLED });
    meeting.tell(event);
  },
  write_ended(meeting, ended, event) {
    meeting.amend(ended.motionId, ended);
    meeting.abandoned = null;
    meeting.tell(event, ended, { inThreadOnly: ended.status === "applied" });
  },
  apply_abandoned(meeting, { reason }) {
    meeting.abandoned = reason;
  },
};

function later(at, seconds) {
  return new Date(Date.parse(at) + seconds * 1000).toISOString();
}
