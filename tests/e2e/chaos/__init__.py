"""The parts of test_chaos.py: a site, the work that it does, the faults that hit it, and the verdict."""
import pytest

pytest.register_assert_rewrite("chaos.verdict")
