from aiokafka.partitioner import murmur2
from hypothesis import given
from hypothesis import strategies as st

from stream.core.murmur import route


@given(st.lists(st.binary() | st.binary(min_size=60, max_size=200)))
def test_routes_are_those_of_javas_partitioner(keys):
    assert route(keys).tolist() == [murmur2(key) & 0x7FFFFFFF for key in keys]
