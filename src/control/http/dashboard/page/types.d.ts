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
  completedCount: number;
  totalCount: number;
  progress: number;
  completedTasks: string[];
  skippedTasks: string[];
  manualTasks: string[];
  heldTasks: string[];
  blockedTasks: string[];
  failedTask: string | null;
  error: Problem | null;
  decisions: Decision[];
  usage: Usage;
  activeMs: number;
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

export interface SpecSummary {
  name: string;
  completedCount: number;
  totalCount: number;
  error: Problem | null;
}

export interface TaskReport {
  id: string;
  evidence: string;
  attempts: number;
  tests: string[];
  commit: string | null;
  notes: string[];
  usage: Usage;
  durationMs: number;
  files: string[];
  strength: Strength | null;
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
  spec?: string;
  attempt?: number;
  half?: string;
  lane?: number;
  role?: string;
  usage?: Usage;
  durationMs?: number;
  transcript?: string;
  failure?: Failure;
  rootCause?: string;
  diff?: string;
  answer?: string;
  evidence?: string;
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

/** All that the page shows. A field is replaced and never changed, so identity tells what is new. */
export interface State {
  connection: "connecting" | "live" | "lost" | "limited" | "no_token" | "wrong_token";
  status: Status | null;
  /** When `status.activeMs` took its value, which the service updates only between steps. */
  activeSince: number;
  spec: Spec | null;
  specs: SpecSummary[];
  report: Report | null;
  log: LogEntry[];
  events: RunEvent[];
  actors: Actor[];
  /** Why a resource cannot be read, by its name. */
  faults: Record<string, Problem | undefined>;
  /** What came of the person's last command, if the page does not show that otherwise. */
  remark: { tone: Tone; message: string; hint: string } | null;
  isSending: boolean;
  isPausing: boolean;
}
