from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given
from hypothesis import strategies as st

from stream.kafka.framing import RecordBatch, checksums_hold, framed

parts = st.none() | st.sampled_from([0, 1, 63, 64, 8191, 8192, 70_000]).map(lambda size: b"x" * size)
messages = st.tuples(parts, parts, st.none() | st.tuples(st.text(max_size=3), st.binary(max_size=3)))


def built(rows, most_bytes):
    return [
        RecordBatch(*each, 1234, transactional=True)._build()
        for each in framed(*zip(*rows, strict=True), most_bytes)
    ]


@given(st.lists(messages, min_size=1, max_size=20), st.sampled_from([1, 150, 10_000]))
def test_aiokafka_reads_back_what_we_frame(rows, copies):
    rows = rows * copies if all(len(part or b"") < 100 for row in rows for part in row[:2]) else rows
    found = []
    for data in built(rows[:20_000], 200_000):
        batch = MemoryRecords(data).next_batch()
        assert batch.validate_crc()
        assert batch.is_transactional
        assert len(data) < 200_100
        records = list(batch)
        assert [(each.offset, each.timestamp) for each in records] == [
            (n, 1234) for n in range(batch.next_offset)
        ]
        found += [(each.key, each.value, next(iter(each.headers), None)) for each in records]

    assert found == rows[:20_000]


def test_a_flipped_bit_fails_its_batchs_checksum():
    (data,) = built([(b"key", b"value", None)], 1000)

    checks = checksums_hold(data + data.replace(b"value", b"valve") + data)

    assert [next(checks) for _ in range(3)] == [True, False, True]
