-- Which groups load most from another node's memory, and where? It needs the rows of --by=cgroup.
SELECT sampler, host, cgroup, max(name) AS title, sum(remote_dram_loads) AS remote_loads,
       sum(remote_dram_loads) / sum(dram_loads) AS remote_share
FROM ibs_rows
WHERE kind = 'cgroup' AND dram_loads > 0
GROUP BY sampler, host, cgroup
ORDER BY remote_loads DESC, host, cgroup
LIMIT 100;
