"""Drives the real programs and servers, for the end-to-end tests and the benchmarks.

tests/e2e/conftest.py hands these objects to the tests. The modules that the benchmarks import have
type annotations, which mypy checks.
"""
import pytest

pytest.register_assert_rewrite("harness.feedd", "harness.sourcing")
