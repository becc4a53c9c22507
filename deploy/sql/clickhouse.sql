-- Takes `ibs_exporter report --format=csv`. docs/fleet.md explains the columns.
CREATE TABLE IF NOT EXISTS ibs_rows (
    start_utc DateTime('UTC'),
    end_utc DateTime('UTC'),
    host String,
    sampler String,
    kind String,
    unit String,
    coverage Float64,
    total Float64,
    cgroup String,
    name String,
    process String,
    symbol String,
    object String,
    build_id String,
    data String,
    mapping String,
    source_file String,
    source_line UInt64,
    pid Int32,
    stack String,
    samples UInt64,
    weight Float64,
    error Float64,
    loads Float64,
    dram_loads Float64,
    remote_dram_loads Float64,
    hitm_loads Float64,
    hitm_checked_loads Float64
) ENGINE = MergeTree()
PARTITION BY toYYYYMM(start_utc)
ORDER BY (kind, start_utc, host);
