from multisec.cli import main

main()
