// The console's JSON, as src/console/documents.cpp writes it. Durations are in seconds.

interface Durations { total: number; max: number; p50: number; p90: number; p99: number; p999: number }

interface HandlerStats {
  name: string; waiting: number; count: number; failed: number; tasks_live: number; queue: Durations; run: Durations;
}

interface ThreadStats {
  id: number; running: string; lag: number; cpu_time: number; busy_time: number; runs: number; is_stalled: boolean;
}

interface ExecutorStats {
  id: number; name: string; kind: string; backend: string; backend_note: string;
  threads: number; max_threads: number; max_queued: number;
  lag: number; cpu_time: number; queue_time: number; queue_depth: number; tasks_live: number; tasks_active: number;
  errors: number; stalls: number; is_stuck: boolean;
  per_thread: ThreadStats[]; handler_count: number; handlers: HandlerStats[];
}

interface StageStats {
  name: string; concurrency: number; queued: number; capacity: number; received: number; emitted: number;
  busy: number; starved: number; blocked: number;
}
interface PipelineStats { id: number; name: string; stages: StageStats[] }

interface WaitStats { name: string; waiting: number; count: number; cancelled: number; time: Durations }

interface Reading {
  clock: number; process: { name: string; id: number }; stall_threshold: number; is_tracing: boolean;
  executors: ExecutorStats[]; pipelines: PipelineStats[]; waits: WaitStats[];
}

interface Stall {
  executor: string; handler: string; thread_id: number; noticed_at: number; elapsed: number;
  cause: string; system_call: string; advice: string; backtrace: string[];
}

interface TaskGroup {
  executor: string; name: string; state: string; is_cancelled: boolean; waits_on: string; count: number;
  parent: number | null; chain: { function: string; file: string; line: number }[]; omitted_frames: number;
  tasks: { id: number; age: number }[];
}

interface TaskDump {
  task_count: number; groups: TaskGroup[]; unavailable: string[];
  deadlocks: { id: number; group: number; is_presumed: boolean }[][];
}

interface Column<Row> {
  title: string;
  value(row: Row): string | number;
  format?(value: number): string;
  /** The value is a share of one, and is drawn as a bar. */
  isBar?: boolean;
  isAlarming?(row: Row): boolean;
}

// As much of dygraphs as the dashboard uses.
declare class Dygraph {
  constructor(place: HTMLElement, rows: (number | null)[][], options: object);
  updateOptions(options: object): void;
  resize(width: number, height: number): void;
  destroy(): void;
}
