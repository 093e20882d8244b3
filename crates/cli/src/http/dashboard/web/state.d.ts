// The document at `dashboard/state`. It is private to the page, and may change with any release.

interface State {
  stream: Stream;
  /** By the instance's clock, in seconds since the epoch. */
  now: number;
  uptime_seconds: number;
  rows_per_second: number;
  /** Oldest first. */
  history: [age: number, rate: number, lag: number | null][];
  tables: BusyTable[];
  links: string[];
  bootstraps: Panel<Bootstrap[]>;
  fleet: Panel<{ instances: Instance[]; unreadable: number }>;
  diagnostics: Panel<{ checks: Check[] }> | null;
  brokers: Panel<{ name_servers: { address: string; up: boolean }[]; brokers: Broker[] }> | null;
}

type Panel<T> = { state: "pending" } | { state: "failed" } | { state: "ready"; age_seconds: number; value: T };

type Tone = "good" | "warn" | "bad" | "busy" | "quiet";

type StageName = "source" | "decoder" | "sink" | "state";

interface Profile {
  client_id: string;
  host: string;
  pid: number;
  version: string;
  role: string;
  sink: string;
}

interface Stream extends Profile {
  source: string;
  store: string;
  is_following: boolean;
  position: string | null;
  delivered_rows: number;
  lag_seconds: number | null;
  lag_bytes: number;
  is_behind: boolean;
  shares: Record<StageName, number>;
  slow_stage: StageName | null;
  stall: string | null;
  is_reconnecting: boolean;
  in_flight: number;
  failed_messages: number;
  missed_changes: number;
  buffer: {
    is_archiving: boolean;
    size_bytes: number;
    used_bytes: number;
    disk_bytes: number;
    disk_limit_bytes: number;
    is_disk_failing: boolean;
  };
  schema_changes: (TableName & { time: number; action: string; details: string[] })[];
}

interface TableName {
  database: string;
  table: string;
}

interface BusyTable extends TableName {
  rows: [inserts: number, updates: number, deletes: number, loaded: number];
  per_second: number;
}

interface Bootstrap extends TableName {
  id: number;
  has_condition: boolean;
  stage: "waiting" | "loading" | "complete" | "failed";
  rows: number;
  total: number;
}

interface Instance extends Profile {
  alive: boolean;
  stopped: boolean;
  seen_seconds_ago: number;
  mode: string | null;
  position: string | null;
  lag_seconds: number | null;
  rows_per_second: number | null;
  buffer_used_bytes: number | null;
  buffer_size_bytes: number | null;
  buffer_disk_bytes: number | null;
  rows_today: number;
  rows_yesterday: number;
}

interface Check {
  name: string;
  success: boolean;
  mandatory: boolean;
  resource: string;
  message?: string;
  error?: string;
}

interface Broker {
  cluster: string;
  name: string;
  id: number;
  address: string;
  up: boolean;
  version: string | null;
  in_tps: number[] | null;
  out_tps: number[] | null;
  page_cache_wait_ms: number | null;
  disk_ratio: number | null;
  in_today: number | null;
}
