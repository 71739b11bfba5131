from fedfault.cli import main

main()
