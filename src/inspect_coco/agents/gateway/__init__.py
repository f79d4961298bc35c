"""Model calls go through the host, which adds the key, so that no sandbox ever holds it.

CLI → relay program (sandbox loopback) → `relay` (exec) → `forward` → `upstream`
"""
