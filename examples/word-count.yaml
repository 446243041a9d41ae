# A PySpark program that counts words on two executors. It needs no data.
#
#   kubectl apply -f examples/word-count.yaml && kubectl get sparkapp word-count --watch
#   kubectl logs word-count-driver
#
# With no cluster: pip install pyspark && firesteel run examples/word-count.yaml
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: word-count
spec:
  type: Python
  arguments: ["10000"]
  mainApplicationSource: |
    import sys
    from operator import add

    from pyspark.sql import SparkSession

    sc = SparkSession.builder.getOrCreate().sparkContext
    lines = sc.parallelize(["steel on flint", "sparks on tinder"] * int(sys.argv[1]), 4)
    counts = lines.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add)
    for word, count in counts.sortByKey().collect():
        print(word, count)
  driver:
    coreRequest: 100m
    memory: 512m
  executor:
    instances: 2
    coreRequest: 500m
    memory: 512m
