"""Text, binary and pickle files, in the working folder."""

import gzip
from pathlib import Path

from pyspark import SparkContext

sc = SparkContext(appName="files")
Path("in").mkdir()
Path("in/a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n\r\nbad \xff byte\rlast")
Path("in/b.txt.gz").write_bytes(gzip.compress("żar\niskra\n".encode()))
Path("in/_hidden").write_text("no\n")
Path("in/empty.txt").touch()
Path("long.txt").write_text("".join(f"line {n} {'x' * (n % 50)}\n" for n in range(100_000)))
Path("fixed.bin").write_bytes(bytes(range(12)))

print(sc.textFile("in/a.txt").collect(), sorted(sc.textFile("in").collect()))
print(sc.textFile("in/*.gz,in/b*").collect(), sc.textFile("in/{a,b}.*").count())
print(sc.textFile("long.txt", 7).glom().map(len).collect())
print(sorted((Path(path).name, text) for path, text in sc.wholeTextFiles("in/b*").collect()))
print(sc.binaryFiles("fixed.bin").values().collect(), sc.binaryRecords("fixed.bin", 4).collect())

rows = sc.parallelize([(n, "ż" * n) for n in range(5)], 2)
rows.saveAsTextFile("text")
rows.saveAsTextFile("packed", "org.apache.hadoop.io.compress.GzipCodec")
rows.saveAsPickleFile("pickles", 2)
for folder in ["text", "packed", "pickles"]:
    print(sorted(file.name for file in Path(folder).iterdir() if file.name[0] != "."))
print(Path("text/part-00001").read_text(), sorted(sc.textFile("packed").collect()))
print(sorted(sc.pickleFile("pickles").collect()))

for mistake in [lambda: rows.saveAsTextFile("text"), sc.textFile("absent").count]:
    try:
        mistake()
    except Exception as error:
        print("already exists" in str(error), "does not exist" in str(error))
print(sc.textFile("text").count())
