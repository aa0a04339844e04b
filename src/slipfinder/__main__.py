from slipfinder._cli.app import main

main()
