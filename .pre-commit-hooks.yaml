- id: idd-check
  name: Score task instructions
  description: Fails when an instruction.md scores below its IDD threshold.
  entry: inspect-coco idd-check
  language: python
  files: (^|/)instruction\.md$
  require_serial: true
