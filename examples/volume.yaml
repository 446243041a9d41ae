# Reads a CSV file from a volume. The driver and the executors mount it at the same path.
# A ConfigMap keeps the example self-contained; real data would be on a shared PersistentVolume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: readings
data:
  readings.csv: |
    station,day,celsius
    harbour,2024-03-01,8.5
    harbour,2024-03-02,9.0
    harbour,2024-03-03,NA
    summit,2024-03-01,-4.5
    summit,2024-03-02,-1.0
    summit,2024-03-03,0.5
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: volume
spec:
  type: SQL
  sparkConf:
    spark.example.since: "2024-03-02"
  mainApplicationSource: |
    CREATE TEMPORARY VIEW readings USING csv
    OPTIONS (path '/data/readings.csv', header true, inferSchema true, nullValue 'NA');

    SELECT station, count(celsius) AS readings, avg(celsius) AS mean
    FROM readings
    WHERE day >= DATE '${spark.example.since}'
    GROUP BY station
    ORDER BY station;
  volumes:
    - name: data
      configMap:
        name: readings
  driver:
    coreRequest: 100m
    volumeMounts:
      - name: data
        mountPath: /data
  executor:
    coreRequest: 500m
    volumeMounts:
      - name: data
        mountPath: /data
