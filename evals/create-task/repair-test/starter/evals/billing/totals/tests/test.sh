#!/usr/bin/env bash
grep -q east totals.json
echo "checked"
