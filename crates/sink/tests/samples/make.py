"""Writes the Avro and Parquet samples with fastavro and pyarrow: `python make.py`."""

from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
ROWS = [
    {"tags": ["a"] * (n % 3), "user": {"name": f"u{n}" if n % 5 else None}, "id": n}
    for n in range(40)
]
USER = {
    "type": "record",
    "name": "User",
    "fields": [{"name": "name", "type": ["null", "string"]}],
}
SCHEMA = {
    "type": "record",
    "name": "Row",
    "fields": [
        {"name": "tags", "type": {"type": "array", "items": "string"}},
        {"name": "user", "type": USER},
        {"name": "id", "type": ["null", "long"]},
    ],
}

for codec in ["null", "deflate", "snappy", "bzip2", "zstandard"]:
    with (HERE / f"{codec}.avro").open("wb") as file:
        fastavro.writer(file, SCHEMA, ROWS, codec=codec, sync_interval=200)

for codec in ["none", "snappy", "gzip", "lz4", "zstd"]:
    pq.write_table(
        pa.Table.from_pylist(ROWS),
        HERE / f"{codec}.parquet",
        compression=codec,
        row_group_size=25,
        use_dictionary=codec != "none",
        data_page_version="2.0" if codec == "zstd" else "1.0",
        store_schema=False,
    )
