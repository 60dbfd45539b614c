import numpy as np
from aiokafka import TopicPartition
from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given
from hypothesis import strategies as st

from stream.core.parcel import Parcel, Role
from stream.kafka.framing import checksums_hold
from stream.kafka.packing import pack

TOPICS = {Role.ALERTS: ("alerts", 3), Role.LEDGER: ("ledger", 1)}
parts = st.none() | st.sampled_from([0, 1, 63, 64, 8191, 8192, 70_000]).map(lambda size: b"x" * size)
messages = st.tuples(parts, parts, st.none() | st.tuples(st.text(max_size=3), st.binary(max_size=3)))


def sealed(batch):
    return b"".join(batch.sealed("id", 1, 0, 0))


def built(rows, most_bytes):
    keys, values, headers = zip(*rows, strict=True)
    parcel = Parcel(Role.ALERTS, keys, values, 0, headers, np.arange(len(rows)))
    return [sealed(batch) for _, batch in pack([parcel], TOPICS, most_bytes)]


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
            (n, records[0].timestamp) for n in range(batch.next_offset)
        ]
        found += [(each.key, each.value, next(iter(each.headers), None)) for each in records]

    assert found == rows[:20_000]


def test_a_flipped_bit_fails_its_batchs_checksum():
    (data,) = built([(b"key", b"value", None)], 1000)

    checks = checksums_hold(data + data.replace(b"value", b"valve") + data)

    assert [next(checks) for _ in range(3)] == [True, False, True]


def test_each_partition_gets_its_messages_in_order_and_in_one_batch():
    parcels = [
        Parcel(Role.ALERTS, [None] * 3, [b"a", b"b", b"c"], np.array([4, 0, 1])),
        Parcel(Role.LEDGER, [b"key"], [b"d"], 5),
        Parcel(Role.ALERTS, [], [], 2),
        Parcel(Role.ALERTS, [None], [b"e"], 3),
    ]

    packed = pack(parcels, TOPICS, 1000)

    assert [
        (at, [each.value for each in MemoryRecords(sealed(batch)).next_batch()]) for at, batch in packed
    ] == [
        (TopicPartition("alerts", 0), [b"b", b"e"]),
        (TopicPartition("alerts", 1), [b"a", b"c"]),
        (TopicPartition("ledger", 0), [b"d"]),
    ]


def test_roles_that_share_a_topic_keep_their_order_in_it():
    sent = [(Role.ALERTS, b"a"), (Role.ACTIONS, b"b"), (Role.ALERTS, b"c")]
    topics = dict.fromkeys((Role.ALERTS, Role.ACTIONS), ("both", 1))

    ((_, batch),) = pack([Parcel(role, [None], [value], 0) for role, value in sent], topics, 1000)

    assert [each.value for each in MemoryRecords(sealed(batch)).next_batch()] == [b"a", b"b", b"c"]
