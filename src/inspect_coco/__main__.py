from inspect_coco.cli import main

main()
