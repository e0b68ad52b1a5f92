from loops.cli.app import main

main()
