"""A table in PostgreSQL, and a Delta and a Parquet one in a bucket, as others read them."""

from dataclasses import dataclass
from textwrap import dedent

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder

from .servers import S3, Postgres

KINDS = ["jdbc", "delta", "parquet"]


@dataclass(frozen=True)
class Sinks:
    s3: S3
    postgres: Postgres
    bucket: str

    def saver(self, postgres_port: int | None = None) -> str:
        """The source of `save(rows, kind, mode, **options)`."""
        url = self.postgres.url(postgres_port)
        return dedent(f"""
            def save(rows, kind, mode, **options):
                if kind == "jdbc":
                    return rows.write.options(**options).jdbc("{url}", "t{self.bucket}", mode)
                rows.write.save(f"s3a://{self.bucket}/{{kind}}", kind, mode, **options)
        """)

    def ids(self, kind: str) -> list[int]:
        """In order."""
        if kind == "jdbc":
            rows = self.postgres.run(f"SELECT id FROM t{self.bucket}")
            return sorted(int(str(value)) for [value] in rows)
        if kind == "delta":
            table = DeltaTable(f"s3://{self.bucket}/delta", storage_options=self.s3.delta_options())
            found = pa.table(
                QueryBuilder().register("t", table).execute("SELECT id FROM t").read_all()
            )
        else:
            found = pq.read_table(f"{self.bucket}/parquet", filesystem=self.s3.client())
        return sorted(found["id"].to_pylist())

    def leftovers(self) -> list[object]:
        keys, client = self.s3.keys(self.bucket), self.s3.client()
        logs = [f"{self.bucket}/{key}" for key in keys if key.endswith(".json")]
        named = b"".join(client.open_input_stream(log).read() for log in logs).decode()
        orphans = [key for key in keys if key.startswith("delta/part") and key[6:] not in named]
        staged = [key for key in keys if "_staging" in key or "_publishing" in key]
        return [*orphans, *staged, *self.postgres.staging_tables()]
