-- How long did a load wait, hour by hour? It needs the rows of --by=cgroup, with --step=1h or less.
SELECT sampler, substring(CAST(start_utc AS String), 1, 13) AS hour_utc,
       sum(weight) AS load_cycles, sum(weight) / sum(loads) AS mean_cycles
FROM ibs_rows
WHERE kind = 'cgroup' AND unit = 'load_cycles'
GROUP BY sampler, hour_utc
ORDER BY sampler, hour_utc;
