#!/usr/bin/env bash
exec python -m pytest -q --tb=short -p no:cacheprovider tests/test_work.py
