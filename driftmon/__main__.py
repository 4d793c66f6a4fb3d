from driftmon.cli.main import main

main()
