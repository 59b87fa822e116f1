"""Tests of policy files."""

import io

import numpy as np
import pytest

from lcpde.errors import LcpdeError
from lcpde.rl.network import Policy, PolicySpec, read_policy

POLICY_SPEC = PolicySpec("toy", observation_size=1, action_size=1)


def create_random_policy(spec):
    rng = np.random.default_rng(0)
    return Policy([rng.normal(0, 0.2, shape) for shape in spec.layer_shapes])


def test_read_policy_round_trip(tmp_path):
    policy, path, observations = (
        create_random_policy(POLICY_SPEC),
        tmp_path / "p.npz",
        np.linspace(-1, 1, 5)[:, None],
    )
    with path.open("wb") as file:
        policy.write(file)
    np.testing.assert_allclose(
        read_policy(path, POLICY_SPEC).compute_actions(observations),
        policy.compute_actions(observations),
        atol=1e-6,
    )


def encode_npz(array):
    file = io.BytesIO()
    np.savez(file, array)
    return file.getvalue()


WEIGHTS = np.zeros(
    sum(row_count * column_count for row_count, column_count in POLICY_SPEC.layer_shapes), "<f4"
)
INVALID_FILES = {
    "empty": b"",
    "truncated": encode_npz(WEIGHTS)[:500],
    "short": encode_npz(WEIGHTS[1:]),
    "long": encode_npz(np.tile(WEIGHTS, 2)),
    "nan": encode_npz(WEIGHTS + np.nan),
    "objects": encode_npz(WEIGHTS.astype(object)),
}


@pytest.mark.parametrize("case_name", INVALID_FILES)
def test_read_policy_error_names_invalid_file(tmp_path, case_name):
    (path := tmp_path / "bad.npz").write_bytes(INVALID_FILES[case_name])
    with pytest.raises(LcpdeError, match=r"bad\.npz"):
        read_policy(path, POLICY_SPEC)
