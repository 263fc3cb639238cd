from uqcore.cli import main

main()
