# Starts with no executors and gets up to four while tasks wait. A task that falls behind its
# peers is copied to another node, and the first to finish wins.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: elastic
spec:
  type: SQL
  sparkConf:
    spark.speculation: "true"
  mainApplicationSource: |
    -- The share of a square's points that lie within a quarter circle, in 16 tasks.
    SELECT 4 * avg(CASE WHEN x * x + y * y <= 1 THEN 1 ELSE 0 END) AS pi
    FROM (
      SELECT (id % 2000 + 0.5D) / 2000 AS x, (id DIV 2000 + 0.5D) / 2000 AS y
      FROM range(0, 2000 * 2000, 1, 16)
    );
  dynamicAllocation:
    enabled: true
    minExecutors: 0
    maxExecutors: 4
  driver:
    coreRequest: 100m
  executor:
    coreRequest: 500m
  timeToLiveSeconds: 3600
