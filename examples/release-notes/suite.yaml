name: release-notes
description: A suite with a skill under test. Try it with --lift.
skill: ../skills/release-notes
