-- Which functions make loads wait longest in the whole fleet? It needs the rows of --by=symbol.
SELECT sampler, symbol, object, sum(weight) AS load_cycles, sum(samples) AS all_samples,
       count(DISTINCT host) AS hosts, sum(weight) / sum(loads) AS mean_cycles
FROM ibs_rows
WHERE kind = 'symbol' AND unit = 'load_cycles'
GROUP BY sampler, symbol, object
ORDER BY load_cycles DESC, symbol, object
LIMIT 100;
