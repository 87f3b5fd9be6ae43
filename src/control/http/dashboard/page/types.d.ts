// The parts of the API's replies that the page reads. /v1/openapi.json describes them in full.

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
}

export interface Problem {
  code: string;
  message: string;
  hint: string;
}

export interface Decision {
  id: string;
  taskId: string;
  trigger: string;
  severity: string;
  risk: number;
  summary: string;
  affected: string[];
  breaking: string[];
  rollback: string;
  diff: string;
  findings: string[];
}

export interface RunOptions {
  overnight?: boolean;
  unattended?: boolean;
  keepGoing?: boolean;
  worktree?: boolean;
  jobs?: number;
  until?: string;
  budget?: { maxCostUsd?: number | null; maxTokens?: number | null; maxTimeMs?: number | null };
}

export interface TaskCounts {
  completedCount: number;
  totalCount: number;
}

export interface LaneStatus {
  lane: number | null;
  taskId: string;
  title: string;
  activity: string;
  folder: string | null;
}

export interface Status {
  state: "idle" | "running" | "paused" | "waiting" | "blocked" | "completed";
  spec: string | null;
  currentTask: string | null;
  currentTasks: string[];
  lanes: LaneStatus[];
  runId: string | null;
  runCommand: string | null;
  wholeSpec: TaskCounts;
  isPausing: boolean;
  completedTasks: string[];
  error: Problem | null;
  decisions: Decision[];
  branch: string | null;
  worktree: string | null;
  pullRequest: string | null;
  queue: string[];
}

export interface Task {
  id: string;
  description: string;
  status: string;
  isOptional: boolean;
  isStruck: boolean;
  parentId: string | null;
  kind: string;
  requirementRefs: string[];
  propertyRefs: string[];
  dependsOn: string[];
}

export interface Requirement {
  id: string;
  userStory: string;
  acceptanceCriteria: { id: string; text: string }[];
}

export interface Spec {
  tasks: Task[];
  requirements: Requirement[];
}

export interface SpecSummary extends TaskCounts {
  name: string;
  error: Problem | null;
  options: RunOptions;
}

export interface Need {
  kind: "decision" | "blocked" | "held" | "manual" | "halted" | "unstarted" | "skipped";
  spec: string;
  taskId: string | null;
  title: string;
  reason: string;
  instructions: string | null;
  output: string | null;
  decision: Decision | null;
  question: string | null;
  commands: string[];
  options: RunOptions | null;
}

export interface FlaggedTask {
  spec: string;
  taskId: string;
  title: string;
  evidence: string;
  reasons: string[];
}

export interface SpecOutcome extends TaskCounts {
  name: string;
  standing: string;
  rest: Record<string, string[]>;
  remarks: string[];
  directions: string[];
}

export interface Spending {
  activeMs: number;
  calls: number;
  usage: Usage;
}

export interface Summary extends Spending {
  needsYou: Need[];
  worthALook: FlaggedTask[];
  specs: SpecOutcome[];
  since: string | null;
}

export interface RunStart {
  id: string;
  spec: string;
  started: string;
}

export interface Call {
  role: string;
  agent: string;
  model: string | null;
  durationMs: number;
  usage: Usage;
  transcript: string;
}

export interface Attempt {
  spec: string;
  taskId: string;
  title: string;
  number: number;
  lane: number | null;
  started: string;
  ended: string;
  workedMs: number;
  outcome: "open" | "done" | "held" | "red" | "failed" | "sent_back" | "left" | "interrupted";
  usage: Usage;
  calls: Call[];
  failure: Failure | null;
  cause: string | null;
  correction: string | null;
  specDiff: string | null;
}

export interface Wait {
  cause: "person" | "limit" | "restart";
  spec: string;
  taskId: string | null;
  started: string;
  ended: string | null;
}

export interface Timeline {
  runs: (RunStart & Spending)[];
  attempts: Attempt[];
  waits: Wait[];
  otherRuns: RunStart[];
}

export interface FilePatch {
  path: string;
  kind: "changed_test" | "new_test" | "code" | "record";
  added: number;
  removed: number;
  patch: string;
}

export interface TranscriptStep {
  kind: string;
  text: string;
}

export interface TaskDetail {
  instructions: string;
  held: TaskReport | null;
  diff: { state: string; files: FilePatch[] } | null;
  diffError: Problem | null;
  attempts: Attempt[];
  transcripts: Record<string, TranscriptStep[]>;
}

export interface TaskReport {
  id: string;
  evidence: string;
  attempts: number;
  tests: string[];
  commit: string | null;
  notes: string[];
  files: string[];
  strength: Strength | null;
  failingTests: string[];
  stale: boolean;
  staleReason: string | null;
}

export interface Strength {
  caught: number;
  tried: number;
  survivors: { file: string; line: number; change: string }[];
}

export interface TestLink {
  test: string;
  basis: string;
  passes: boolean;
  stale: boolean;
}

export interface CriterionCoverage {
  id: string;
  state: "passing" | "failing" | "untested" | "unplanned";
  stale: boolean;
  links: TestLink[];
}

export interface Coverage {
  id: string;
  tasks: string[];
  tests: string[];
  criteria: CriterionCoverage[];
}

export interface Report {
  tasks: TaskReport[];
  requirements: Coverage[];
  testedAt: string | null;
}

export interface Actor {
  name: string;
  state: string;
  restarts: number;
}

export interface Failure {
  message: string;
  stack: string;
  failedTest: string | null;
  counterexample: string | null;
  seed: string | null;
}

/** A log entry's `context` or an event's `data`. Which fields it has depends on the type. */
export interface Details {
  usage?: Usage;
  transcript?: string;
}

export interface LogEntry {
  timestamp: string;
  eventType: string;
  taskId: string | null;
  message: string;
  context: Details | null;
}

export interface RunEvent {
  timestamp: string;
  type: string;
  taskId: string | null;
  message: string;
  data: Details | null;
}

// The page's own types.

export type Tone = "plain" | "active" | "good" | "caution" | "bad";

export interface Route {
  spec: string | null;
  task: string | null;
  run: string | null;
}

export interface Remark {
  tone: Tone;
  message: string;
  hint: string;
  /** The remark goes when this question does. */
  question?: string;
}

/** What a live page can do. */
export interface Controls {
  commands: import("./commands.js").Commands;
  signIn: (text: string) => unknown;
}

/** What a report in a file holds. */
export interface Recording {
  madeAt: string;
  status: Status;
  summary: Summary;
  timeline: Timeline;
  specs: Record<string, { spec: Spec; report: Report; tasks: Record<string, TaskDetail> }>;
}

/** All that the page shows. A field is replaced and never changed, so identity tells what is new. */
export interface State {
  connection: "connecting" | "live" | "lost" | "limited" | "no_token" | "wrong_token" | "recorded";
  /** When a report in a file was made. */
  madeAt: string | null;
  route: Route;
  status: Status | null;
  summary: Summary | null;
  timeline: Timeline | null;
  /** When each resource was read, by its name. A run's time has gone on since. */
  readAt: Record<string, number | undefined>;
  spec: Spec | null;
  specs: SpecSummary[];
  report: Report | null;
  task: TaskDetail | null;
  log: LogEntry[];
  events: RunEvent[];
  actors: Actor[];
  /** Why a resource cannot be read, by its name. */
  faults: Record<string, Problem | undefined>;
  /** What came of the person's last command, if the page does not show that otherwise. */
  remark: Remark | null;
  isSending: boolean;
  /** The buttons have just changed, and ignore a click that was meant for the earlier ones. */
  isSettling: boolean;
}
