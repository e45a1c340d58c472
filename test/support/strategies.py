"""Values for property-based tests, the awkward ones included."""

import math

from hypothesis import strategies as st

from vins_mission_tf.geometry import Pose, Rotation

AWKWARD = [(0, 0, 0, 1), (0, 0, 0, -1), (1, 0, 0, 0), (0, 0, 1, 0), (1e-10, 0, 0, 1), (0, 1, 0, 1)]

coordinates = st.floats(-100, 100)
vectors = st.tuples(coordinates, coordinates, coordinates)
_quaternions = st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda q: math.hypot(*q) > 0.1)
rotations = (st.sampled_from(AWKWARD) | _quaternions).map(lambda q: Rotation.from_xyzw(*q))
poses = st.builds(Pose, vectors, rotations)
stamps = st.integers(1, (2**31 - 1) * 10**9)
frames = st.text("abc_/é", max_size=17)
