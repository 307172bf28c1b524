"""Drives the real programs and servers. conftest.py hands these objects to the tests."""
import pytest

pytest.register_assert_rewrite("harness.feedd", "harness.sourcing")
