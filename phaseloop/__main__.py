from phaseloop.cli import main

main()
