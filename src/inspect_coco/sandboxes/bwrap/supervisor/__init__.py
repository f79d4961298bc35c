"""The host processes behind the sandboxes. They use the standard library and each other only.

    harness ── launcher ──┬── supervisor ──┬── bwrap ── process 1, which only reaps
                          ⋮                ├── slirp4netns
                                           └── the commands

The launcher is a small interpreter that forks one supervisor per sandbox. A supervisor joins every
namespace of its sandbox except that of the processes, where only its children land. So it starts a
command as cheaply as on the host and sees the true exit code, yet nothing inside can see or signal
it. Each process ends when a socket closes, so all go with the harness, however it died.
"""
